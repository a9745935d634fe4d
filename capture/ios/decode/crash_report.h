/* An iPhone's .ips reports of crashes, hangs and kills for memory: a line of JSON, then JSON or text. */
#pragma once
#include "capture/ios/decode/app_health.h"

/* Only a report of kills for memory is needed whole. The others say all that matters before their stacks. */
enum { CRASH_REPORT_HEAD_SIZE = 64 * 1024 };

struct finding_sink {
    void (*take)(void *context, const struct finding *finding);
    void *context;
};

/* Gives a finding for each process that died or hung, and none for a report of something else. If it cannot be read,
 * that is false and one finding without a pid. */
bool crash_report_read(struct bytes content, struct finding_sink sink);
