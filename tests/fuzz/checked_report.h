/* The whole analysis behind the checked sink, so that it meets every odd event that a reader lets through. */
#pragma once
#include <assert.h>

#include "analysis/report/file_report.h"
#include "checked_sink.h"

static inline void check_and_analyse(void *report, const struct event *event)
{
    const struct event_sink analysis = report_sink(report);

    check_event(NULL, event);
    analysis.take(analysis.context, event);
}

static inline struct event_sink checked_report_new(void)
{
    struct report *report = report_new(&(struct report_options){0});

    assert(report);
    return (struct event_sink){.take = check_and_analyse, .context = report};
}

static inline void checked_report_finish(struct event_sink sink)
{
    struct report *report = sink.context;
    struct error err;
    const int result = report_finish(report, &err);

    assert(result == 0 && report->result->whole.frames.missed <= report->result->whole.frames.total);
    report_free(report);
}
