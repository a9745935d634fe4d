/* Any bytes as the stream of activitytracetap, through the signposts to frames. */
#include "capture/ios/decode/signposts.h"
#include "checked_sink.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct timeline timeline;
    struct foreground foreground = {0};
    struct clocks clocks;
    struct app_health health;
    struct tap tap;

    clocks_init(&clocks);
    clocks_set_timebase(&clocks, 125, 3);
    timeline_init(&timeline, &clocks, &foreground, health_sink(&health));
    if (!health_init(&health, &timeline, &foreground, CHECKED_SINK) || !tap_init(&tap, &timeline, &health))
        abort();
    tap_start(&tap);
    tap_take_data(&tap, bytes_of(data, size));
    timeline_finish(&timeline, UNKNOWN);
    tap_done(&tap);
    health_done(&health);
    return 0;
}
