/* Compresses one epoch's trace into the blocks of segments, and hands them over in pieces. It writes no file. */
#pragma once
#include "model/chunk.h"
#include "model/event.h"
#include "recording/segment.h"

/* A segment ends at the first tick past either. */
#define SEGMENT_SPAN_NS (20 * NS_PER_S)
enum { SEGMENT_BYTES = 1024 * 1024 };

struct recorder_output {
    void (*take)(void *context, const struct recorder_piece *piece);
    void *context;
};

struct recorder;

/* NULL when out of memory. */
struct recorder *recorder_new(struct recorder_output output, bool is_on);

/* Hands over what is left. Accepts NULL. */
void recorder_free(struct recorder *recorder);

void recorder_take(struct recorder *recorder, const struct event *event);

void recorder_take_chunk(struct recorder *recorder, const struct chunk *chunk);

/* True once for each segment that it has begun. */
bool recorder_has_begun_segment(struct recorder *recorder);

/* While it is off it only follows names and facts, so that a segment can begin at any tick. */
void recorder_switch(struct recorder *recorder, bool is_on);
