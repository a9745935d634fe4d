/* FrameTimeline's verdicts, under the names and rules of Perfetto's trace processor. */
#pragma once
#include "base/basics.h"

enum {
    JANK_NONE = 1,
    JANK_SF_SCHEDULING = 2,
    JANK_PREDICTION_ERROR = 4,
    JANK_DISPLAY_HAL = 8,
    JANK_SF_CPU = 16,
    JANK_SF_GPU = 32,
    JANK_APP_DEADLINE = 64,
    JANK_BUFFER_STUFFING = 128,
    JANK_UNKNOWN = 256,
    JANK_SF_STUFFING = 512,
    JANK_DROPPED = 1024,
    JANK_NON_ANIMATING = 2048,
    JANK_APP_RESYNCED = 4096,
    JANK_DISPLAY_NOT_ON = 8192,
    JANK_MODE_CHANGE = 16384,
    JANK_POWER_MODE_CHANGE = 32768,

    JANK_MASK_APP = 0x1040,
    JANK_MASK_COMPOSITOR = 0x3e,
    JANK_MASK_MISSED = 0x147e,
};

/* Jank types are counted by index: 0 is "Unspecified", 1 + n is bit n, and the last stands for any newer bit.
 * These indexes and the two enums' numbers are part of the fleet contract. */
enum { JANK_TYPE_COUNT = 18, JANK_TYPES_TEXT_MAX = 400 };

enum present_type {
    PRESENT_UNSPECIFIED,
    PRESENT_ON_TIME,
    PRESENT_LATE,
    PRESENT_EARLY,
    PRESENT_DROPPED,
    PRESENT_UNKNOWN,
    PRESENT_TYPE_COUNT,
};

enum jank_tag {
    TAG_UNSPECIFIED,
    TAG_NO_JANK,
    TAG_SELF_JANK,
    TAG_OTHER_JANK,
    TAG_BUFFER_STUFFING,
    TAG_SF_STUFFING,
    TAG_DROPPED,
    TAG_NON_PERCEIVABLE,
    JANK_TAG_COUNT,
};

enum { PREDICTION_VALID = 1, PREDICTION_TYPE_COUNT = 4, SEVERITY_UNKNOWN = 0, SEVERITY_NONE = 1, SEVERITY_COUNT = 4 };

/* Bit i of the result is set if `jank_type` counts under index i. */
uint32_t jank_type_indexes(uint32_t jank_type);

enum jank_tag jank_tag_of(uint32_t jank_type, unsigned present_type, bool is_display);

/* A value out of range gets the name of 0. */
const char *jank_type_name(unsigned index);
const char *present_type_name(unsigned present_type);
const char *jank_tag_name(unsigned tag);
const char *prediction_type_name(unsigned prediction_type);
const char *severity_name(unsigned severity);

/* The reverse of jank_types_text(). */
uint32_t jank_types_named(const char *text);

/* All the names of `jank_type`, joined by ", ". */
void jank_types_text(uint32_t jank_type, char text[JANK_TYPES_TEXT_MAX]);
