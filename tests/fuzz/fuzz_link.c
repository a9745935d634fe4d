/* Whatever the link accepts from a worker must be safe for the monitor. The input is a list of patches to a sound
 * batch, since raw bytes would hardly ever have the right size. */
#include <assert.h>

#include "agent/worker/link.h"
#include "analysis/monitor/monitor.h"

enum { RECORDS = 2 * RECORD_TYPE_COUNT };

static bool on_summary(void *context, const struct summary *summary)
{
    (void)context;
    return summary->tally.frames.total % 2 == 0;
}

static void on_alert(void *context, const struct alert *alert)
{
    (void)context;
    assert(strlen(alert->message) < sizeof alert->message);
}

static void fill_soundly(struct link_report *report)
{
    *report = (struct link_report){.type = LINK_RECORDS, .record_count = RECORDS};
    for (int i = 0; i < RECORDS; i++) {
        struct record *record = &report->records[i];

        record->type = i % 2 ? RECORD_FRAME : (enum record_type)(i / 2);
        record->time_ns = i * NS_PER_S;
        if (record->type == RECORD_FRAME) {
            frame_init(&record->frame, FRAME_SURFACE, SOURCE_FRAMETIMELINE);
            record->frame.drawn = true;
            record->frame.start_ns = record->frame.end_ns = record->frame.present_ns = record->time_ns;
        }
    }
}

static void feed_monitor(const struct link_report *report)
{
    const struct host_time now = {0};
    struct monitor *monitor = monitor_new("phone", 1, (struct monitor_settings){.summary_period_ns = NS_PER_S},
                                          (struct monitor_sink){on_summary, on_alert, NULL}, now);

    monitor_begin_epoch(monitor, 1, now);
    for (size_t i = 0; i < report->record_count; i++)
        monitor_take(monitor, &report->records[i], now);
    monitor_end_epoch(monitor, now);
    monitor_free(monitor);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct link_report report;
    struct bytes patches = bytes_of(data, size);
    struct bytes word;
    struct error err;
    uint64_t offset = 0;

    fill_soundly(&report);
    const size_t words = link_report_size(&report) / 4;
    while (bytes_take_le(&patches, 2, &offset) && bytes_take(&patches, 4, &word))
        memcpy((uint8_t *)&report + offset % words * 4, word.data, word.size);
    if (link_report_check(&report, link_report_size(&report), &err) == 0 && report.type == LINK_RECORDS)
        feed_monitor(&report);
    return 0;
}
