/* Says whose a long wait for a layer's picture was, from its buffers' times alone: the app's, the GPU's or the
 * compositor's. It is all that can be known of a game or a video, whose frames have no deadlines. */
#pragma once
#include "model/stages.h"

/* Any but `present_ns` may be UNKNOWN. */
struct buffer_times {
    int64_t queued_ns;
    int64_t ready_ns; /* Its fence: the GPU has finished. */
    int64_t latched_ns;
    int64_t present_ns;
};

/* One layer's. Zeroed is empty, which it must be made again after a gap. */
struct buffer_stages {
    struct buffer_times last;
    struct usual_stages usual;
};

/* Takes the layer's next picture. None unless it came well after the layer's usual interval. */
struct grown_stage buffer_stages_take(struct buffer_stages *layer, struct buffer_times times);
