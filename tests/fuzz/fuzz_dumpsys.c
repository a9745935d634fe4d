/* Any text as framestats, as --latency and as --list. A form feed parts one poll from the next. */
#include "capture/android/dumpsys/framestats.h"
#include "capture/android/dumpsys/latency.h"
#include "checked_sink.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct layer_list list;
    const struct poll_clock clock = {.offset_ns = ((int64_t)(size % 3) - 1) * NS_PER_S};
    struct framestats *framestats = framestats_new(CHECKED_SINK);
    struct latency *latency = latency_new(CHECKED_SINK);
    struct bytes rest = bytes_of(data, size);
    struct bytes poll;

    framestats_set_clock(framestats, clock);
    latency_set_clock(latency, clock);
    while (bytes_take_part(&rest, '\f', &poll)) {
        framestats_feed(framestats, poll);
        check_time(framestats_end_poll(framestats).pending_ns);
        latency_feed(latency, poll);
        check_time(latency_end_poll(latency).pending_ns);
        layer_list_read(&list, "com.example.shop", poll);
    }
    framestats_finish(framestats);
    latency_finish(latency);
    framestats_free(framestats);
    latency_free(latency);
    return 0;
}
