/* What can, and what cannot, be concluded from a capture. */
#pragma once
#include "analysis/report/file_report.h"

enum { HEALTH_LINES_MAX = REPORT_NOTES_MAX + 10 };

enum health_kind { HEALTH_WARNING, HEALTH_CAN, HEALTH_CANNOT };

/* Sorted by kind. */
struct health {
    size_t count;
    struct health_line {
        enum health_kind kind;
        char text[LOSS_DETAIL_MAX];
    } lines[HEALTH_LINES_MAX];
};

void health_check(const struct report *report, const char *no_frames_advice, struct health *health);
