#include "model/jank.h"

#include <stdio.h>

#include "base/bytes.h"

#define NAME_OF(names, value) ((names)[(value) < ARRAY_LENGTH(names) ? (value) : 0])

enum { NAMED_BITS = 0xffff, UNRECOGNISED_INDEX = JANK_TYPE_COUNT - 1 };

uint32_t jank_type_indexes(uint32_t jank_type)
{
    if (jank_type == 0)
        return 1;
    const uint32_t named = jank_type == JANK_NONE ? JANK_NONE : jank_type & NAMED_BITS & ~(uint32_t)JANK_NONE;
    return named << 1 | (jank_type > NAMED_BITS ? 1U << UNRECOGNISED_INDEX : 0);
}

enum jank_tag jank_tag_of(uint32_t jank_type, unsigned present_type, bool is_display)
{
    if (jank_type == 0)
        return TAG_UNSPECIFIED;
    if (jank_type & (is_display ? JANK_MASK_COMPOSITOR : JANK_MASK_APP | JANK_UNKNOWN))
        return TAG_SELF_JANK;
    if (jank_type & JANK_MASK_COMPOSITOR)
        return TAG_OTHER_JANK;
    if (!is_display && jank_type == JANK_BUFFER_STUFFING)
        return TAG_BUFFER_STUFFING;
    if (jank_type == JANK_SF_STUFFING)
        return TAG_SF_STUFFING;
    if (is_display ? jank_type == JANK_DROPPED : present_type == PRESENT_DROPPED)
        return TAG_DROPPED;
    if (jank_type == JANK_NON_ANIMATING || jank_type == JANK_DISPLAY_NOT_ON || jank_type == JANK_POWER_MODE_CHANGE)
        return TAG_NON_PERCEIVABLE;
    return TAG_NO_JANK;
}

const char *jank_type_name(unsigned index)
{
    static const char *const names[JANK_TYPE_COUNT] = {
        "Unspecified",
        "None",
        "SurfaceFlinger Scheduling",
        "Prediction Error",
        "Display HAL",
        "SurfaceFlinger CPU Deadline Missed",
        "SurfaceFlinger GPU Deadline Missed",
        "App Deadline Missed",
        "Buffer Stuffing",
        "Unknown Jank",
        "SurfaceFlinger Stuffing",
        "Dropped Frame",
        "Non Animating",
        "App Resynced Jitter",
        "Display not ON",
        "ModeChange in progress",
        "PowerModeChange in progress",
        "Unrecognised",
    };

    return NAME_OF(names, index);
}

const char *present_type_name(unsigned present_type)
{
    static const char *const names[PRESENT_TYPE_COUNT] = {"Unspecified Present", "On-time Present", "Late Present",
                                                          "Early Present",       "Dropped Frame",   "Unknown Present"};

    return NAME_OF(names, present_type);
}

const char *jank_tag_name(unsigned tag)
{
    static const char *const names[JANK_TAG_COUNT] = {"Unspecified",     "No Jank",
                                                      "Self Jank",       "Other Jank",
                                                      "Buffer Stuffing", "SurfaceFlinger Stuffing",
                                                      "Dropped Frame",   "Non-perceivable Jank"};

    return NAME_OF(names, tag);
}

const char *prediction_type_name(unsigned prediction_type)
{
    static const char *const names[PREDICTION_TYPE_COUNT] = {"Unspecified Prediction", "Valid Prediction",
                                                             "Expired Prediction", "Unknown Prediction"};

    return NAME_OF(names, prediction_type);
}

const char *severity_name(unsigned severity)
{
    static const char *const names[SEVERITY_COUNT] = {"Unknown", "None", "Partial", "Full"};

    return NAME_OF(names, severity);
}

void jank_types_text(uint32_t jank_type, char text[JANK_TYPES_TEXT_MAX])
{
    /* Perfetto prints both of the app's types together. */
    static const uint8_t order[JANK_TYPE_COUNT] = {0, 1, 2, 3, 4, 5, 6, 7, 13, 8, 9, 10, 11, 12, 14, 15, 16, 17};
    const uint32_t indexes = jank_type_indexes(jank_type);
    size_t used = 0;

    text[0] = '\0';
    for (size_t i = 0; i < JANK_TYPE_COUNT && used < JANK_TYPES_TEXT_MAX; i++) {
        if (indexes >> order[i] & 1)
            used += (size_t)snprintf(text + used, JANK_TYPES_TEXT_MAX - used, "%s%s", used ? ", " : "",
                                     jank_type_name(order[i]));
    }
}

uint32_t jank_types_named(const char *text)
{
    struct bytes rest = bytes_of_text(text);
    uint32_t jank_type = 0;

    for (struct bytes name; bytes_take_part(&rest, ',', &name);) {
        for (unsigned index = 1; index < JANK_TYPE_COUNT; index++)
            jank_type |= bytes_is(bytes_trim(name), jank_type_name(index)) ? 1U << (index - 1) : 0;
    }
    return jank_type;
}
