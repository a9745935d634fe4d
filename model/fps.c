#include "model/fps.h"

const char *fps_quality_name(unsigned quality)
{
    static const char *const names[FPS_QUALITY_COUNT] = {
        "missing", "valid", "warmup", "stale-source", "stale-device-source", "not-foreground",
    };

    return names[quality < FPS_QUALITY_COUNT ? quality : FPS_MISSING];
}

const char *fps_algorithm_name(unsigned algorithm)
{
    static const char *const names[FPS_ALGORITHM_COUNT] = {NULL, "presents/1", "render-ends/1", "gauge/1"};

    return algorithm < FPS_ALGORITHM_COUNT ? names[algorithm] : NULL;
}
