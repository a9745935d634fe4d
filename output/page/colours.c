#include "output/page/colours.h"

const struct shade_kind shade_kinds[SHADE_COUNT] = {
    [SHADE_UNJUDGED] = {"unjudged", "No verdict"},
    [SHADE_ON_TIME] = {"no-jank", "On time"},
    [SHADE_NON_PERCEIVABLE] = {"non-perceivable", "Not perceivable"},
    [SHADE_STUFFING] = {"stuffing", "Buffer stuffing"},
    [SHADE_UNSPECIFIED] = {"unspecified", "Unspecified"},
    [SHADE_OTHER_JANK] = {"other-jank loud", "Compositor late"},
    [SHADE_DROPPED] = {"dropped loud", "Dropped"},
    [SHADE_SELF_JANK] = {"self-jank loud", "App late"},
    [SHADE_MISSED] = {"self-jank loud", "Missed"},
};

static const enum shade shades_of_tags[JANK_TAG_COUNT] = {
    [TAG_UNSPECIFIED] = SHADE_UNSPECIFIED,  [TAG_NO_JANK] = SHADE_ON_TIME,
    [TAG_SELF_JANK] = SHADE_SELF_JANK,      [TAG_OTHER_JANK] = SHADE_OTHER_JANK,
    [TAG_BUFFER_STUFFING] = SHADE_STUFFING, [TAG_SF_STUFFING] = SHADE_STUFFING,
    [TAG_DROPPED] = SHADE_DROPPED,          [TAG_NON_PERCEIVABLE] = SHADE_NON_PERCEIVABLE,
};

enum shade shade_of(const struct frame_counts *frames, unsigned tag, bool missed)
{
    if (tag != TAG_UNSPECIFIED && tag < JANK_TAG_COUNT)
        return shades_of_tags[tag];
    if (missed)
        return SHADE_MISSED;
    if (frames->abilities & KNOWS_JANK_TYPES)
        return frames->jank_tags[TAG_UNSPECIFIED] > 0 ? SHADE_UNSPECIFIED : SHADE_UNJUDGED;
    return frames->judged > 0 ? SHADE_ON_TIME : SHADE_UNJUDGED;
}

enum shade shade_of_cause(enum cause cause)
{
    return cause == CAUSE_UNKNOWN ? SHADE_UNJUDGED : cause_is_compositors(cause) ? SHADE_OTHER_JANK : SHADE_SELF_JANK;
}

uint64_t shade_frames(const struct frame_counts *frames, enum shade shade)
{
    uint64_t count = 0;

    if (frames->abilities & KNOWS_JANK_TYPES) {
        for (unsigned tag = 0; tag < JANK_TAG_COUNT; tag++)
            count += shades_of_tags[tag] == shade ? frames->jank_tags[tag] : 0;
    } else if (shade == SHADE_MISSED) {
        count = frames->missed;
    } else if (shade == SHADE_ON_TIME && frames->judged > frames->missed) {
        count = frames->judged - frames->missed;
    }
    return count;
}
