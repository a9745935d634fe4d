/* Systrace text in any container. Where the text is cut into pieces must not change the events. */
#include <assert.h>

#include "capture/android/systrace/systrace_file.h"
#include "checked_sink.h"

static void add_to_digest(void *context, const struct event *event)
{
    uint64_t *digest = context;

    check_event(NULL, event);
    *digest = (*digest * 31 + event->type) * 31 + (uint64_t)event->time_ns;
}

static uint64_t digest_of(struct bytes text, size_t cut)
{
    const enum systrace_container told = systrace_container_of(text);
    uint64_t digest = 0;
    struct systrace *systrace =
        systrace_new(told == CONTAINER_NONE ? CONTAINER_PLAIN : told, PART_EVENTS | PART_PROCESS_DUMP,
                     (struct event_sink){.take = add_to_digest, .context = &digest});

    systrace_feed(systrace, bytes_of(text.data, cut));
    systrace_feed(systrace, bytes_of(text.data + cut, text.size - cut));
    systrace_finish(systrace);
    systrace_free(systrace);
    return digest;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const uint64_t whole = digest_of(bytes_of(data, size), size);
    const uint64_t halved = digest_of(bytes_of(data, size), size / 2);

    assert(whole == halved);
    return 0;
}
