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

static void fill_soundly(struct link_packet *packet)
{
    packet->size = 0;
    for (int i = 0; i < RECORDS; i++) {
        struct record *record = &(struct record){0};

        record->type = i % 2 ? RECORD_FRAME : (enum record_type)(i / 2);
        record->time_ns = i * NS_PER_S;
        if (record->type == RECORD_FRAME) {
            frame_init(&record->frame, FRAME_SURFACE, SOURCE_FRAMETIMELINE);
            record->frame.drawn = true;
            record->frame.start_ns = record->frame.end_ns = record->frame.present_ns = record->time_ns;
            record->frame.cause.cause = i % 4 == 1 ? CAUSE_UNKNOWN : CAUSE_NONE;
        } else {
            record->frame.layer[0] = 'x'; /* Past its own part, so that all of that is sent and can be patched. */
        }
        link_put_record(packet, record);
    }
}

static void feed_monitor(struct bytes packet)
{
    static struct link_report report;
    struct error err;
    const struct host_time now = {0};
    struct monitor *monitor = monitor_new("phone", 1, (struct monitor_settings){.summary_period_ns = NS_PER_S},
                                          (struct monitor_sink){on_summary, on_alert, NULL}, now);

    monitor_begin_epoch(monitor, 1, now);
    while (packet.size > 0 && link_take(&packet, &report, &err) == 0) {
        for (size_t i = 0; i < report.record_count; i++)
            monitor_take(monitor, &report.records[i], now);
    }
    monitor_end_epoch(monitor, now);
    monitor_free(monitor);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct link_packet packet;
    struct bytes patches = bytes_of(data, size);
    struct bytes word;
    uint64_t offset = 0;

    fill_soundly(&packet);
    while (bytes_take_le(&patches, 2, &offset) && bytes_take(&patches, 4, &word))
        memcpy(packet.content + offset % packet.size, word.data, word.size);
    feed_monitor(bytes_of(packet.content, packet.size));
    return 0;
}
