#include "ctl/sessions/download.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "ctl/sessions/words.h"
#include "recording/segment.h"

/* Chunks asked for and not yet had. They are all that can stand in a queue before an alert. */
enum { WINDOW = 4, BAR_WIDTH = 30 };

#define ASK_AGAIN_FIRST_NS NS_PER_S
#define ASK_AGAIN_MOST_NS (8 * NS_PER_S)
#define BUSY_NS (20 * NS_PER_MS)
#define BAR_NS (100 * NS_PER_MS)
#define LINE_NS (5 * NS_PER_S) /* Where stderr is no terminal. */

struct place {
    size_t segment;
    int64_t offset;
};

struct fetch {
    const struct plan *plan;
    struct client *client;
    int folder_fd;
    int64_t *had;        /* Of each segment; its whole size once no more of it is to come. */
    struct place wanted; /* The next chunk to take. */
    struct place asked;  /* The next to ask for. */
    size_t in_flight;

    int64_t total_bytes;
    int64_t done_bytes;
    int64_t heard_ns;
    int64_t ask_again_ns;
    int64_t ask_again_after_ns;
    int64_t shown_ns;
};

static void show_progress(struct fetch *fetch, bool is_last)
{
    static const char bar[BAR_WIDTH + 1] = "##############################";
    const bool is_terminal = isatty(STDERR_FILENO);
    const double share = (double)fetch->done_bytes / (double)max_i64(fetch->total_bytes, 1);

    if (is_last ? !is_terminal : clock_mono_ns() - fetch->shown_ns < (is_terminal ? BAR_NS : LINE_NS))
        return;
    fetch->shown_ns = clock_mono_ns();
    fprintf(stderr, "%s[%-*.*s] %3.0f%%  %s of %s%s", is_terminal ? "\r" : "", BAR_WIDTH, (int)(share * BAR_WIDTH), bar,
            100 * share, size_text(fetch->done_bytes).text, size_text(fetch->total_bytes).text,
            !is_terminal ? "\n"
            : is_last    ? "\033[K\n"
                         : "\033[K");
}

static void skip_what_is_had(const struct fetch *fetch, struct place *place)
{
    const struct plan *plan = fetch->plan;

    for (; place->segment < plan->heading.count; *place = (struct place){place->segment + 1, 0}) {
        place->offset = max_i64(place->offset, fetch->had[place->segment]);
        if (place->offset < plan->segments[place->segment].size)
            return;
    }
}

static void go_back(struct fetch *fetch)
{
    skip_what_is_had(fetch, &fetch->wanted);
    fetch->asked = fetch->wanted;
    fetch->in_flight = 0;
    fetch->ask_again_ns = clock_mono_ns() + fetch->ask_again_after_ns;
}

/* False if the broker cannot take a query now. */
static bool fill_window(struct fetch *fetch)
{
    while (fetch->in_flight < WINDOW && fetch->asked.segment < fetch->plan->heading.count) {
        Jankd__V1__Query query = JANKD__V1__QUERY__INIT;
        Jankd__V1__Chunk chunk = JANKD__V1__CHUNK__INIT;

        PUT(&chunk, segment, fetch->plan->segments[fetch->asked.segment].id);
        PUT(&chunk, offset, fetch->asked.offset);
        query.chunk = &chunk;
        if (client_send_query(fetch->client, &query) == 0)
            return false;
        fetch->in_flight++;
        fetch->asked.offset += CHUNK_BYTES;
        skip_what_is_had(fetch, &fetch->asked);
    }
    return true;
}

static int store(struct fetch *fetch, const struct segment *segment, struct bytes data, struct error *err)
{
    const int fd = plan_open_segment(fetch->folder_fd, segment, O_WRONLY | O_CREAT);

    errno = fd < 0 ? errno : ENOSPC; /* What a short write means. */
    const bool is_written = fd >= 0 && pwrite(fd, data.data, data.size, fetch->wanted.offset) == (ssize_t)data.size;
    const int result = is_written ? 0 : error_from_errno(err, "writing what was pulled");
    if (fd >= 0)
        close(fd);
    return result;
}

/* Only the next chunk is taken. After a loss the rest are dropped, and asked for again. */
static int take_chunk(struct fetch *fetch, const Jankd__V1__Chunk *chunk, struct error *err)
{
    const struct segment *segment = &fetch->plan->segments[fetch->wanted.segment];
    const int64_t left = segment->size - fetch->wanted.offset;

    if (chunk->segment != segment->id || chunk->offset != fetch->wanted.offset)
        return 0;
    const int64_t size = min_i64((int64_t)chunk->data.len, left);
    const int64_t advance = size > 0 ? size : left;
    const int result = size > 0 ? store(fetch, segment, bytes_of(chunk->data.data, (size_t)size), err) : 0;

    fetch->had[fetch->wanted.segment] += advance;
    fetch->done_bytes += advance;
    fetch->in_flight -= fetch->in_flight > 0;
    fetch->heard_ns = clock_mono_ns();
    fetch->ask_again_after_ns = max_i64(ASK_AGAIN_FIRST_NS, fetch->ask_again_after_ns - NS_PER_S / 10);
    fetch->ask_again_ns = fetch->heard_ns + fetch->ask_again_after_ns;
    skip_what_is_had(fetch, &fetch->wanted);
    if (size != min_i64(left, CHUNK_BYTES) || fetch->in_flight == 0)
        go_back(fetch);
    return result;
}

static int step(struct fetch *fetch, int64_t patience_ns, struct error *err)
{
    const int64_t until_ns = fill_window(fetch) ? fetch->ask_again_ns : clock_mono_ns() + BUSY_NS;
    const Jankd__V1__Reply *reply = NULL;
    const int result = client_next_reply(fetch->client, until_ns, &reply, err);

    if (result == 0 && strcmp(client_replier(fetch->client), fetch->plan->heading.rack) != 0)
        return 0;
    if (result == 0 && reply->error) {
        text_format(err->message, sizeof err->message, "rack %s: %s", fetch->plan->heading.rack, reply->error);
        return -EREMOTE;
    }
    if (result == 0)
        return reply->chunk ? take_chunk(fetch, reply->chunk, err) : 0;
    if (result != -ETIMEDOUT || clock_mono_ns() - fetch->heard_ns >= patience_ns)
        return result;
    if (clock_mono_ns() >= fetch->ask_again_ns) {
        /* Repeats would only clog a link that is merely slow. */
        if (client_rack_is_online(fetch->client))
            fetch->ask_again_after_ns = min_i64(2 * fetch->ask_again_after_ns, ASK_AGAIN_MOST_NS);
        go_back(fetch);
    }
    return 0;
}

/* How much of a segment is in the folder. One that is whole and fails its checksum is thrown away. */
static int64_t sound_bytes(int folder_fd, const struct segment *segment, uint64_t *failed)
{
    const int fd = plan_open_segment(folder_fd, segment, O_RDWR);
    uint64_t checksum = SEGMENT_CHECKSUM_START;
    uint8_t block[CHUNK_BYTES];
    int64_t size = 0;

    if (fd < 0)
        return 0;
    for (ssize_t got = 0; (got = read(fd, block, (size_t)min_i64(sizeof block, segment->size - size))) > 0; size += got)
        checksum = segment_checksum(checksum, bytes_of(block, (size_t)got));
    if (size == segment->size && checksum != segment->checksum && ftruncate(fd, 0) == 0) {
        size = 0;
        ++*failed;
    }
    close(fd);
    return size;
}

static uint64_t take_stock(struct fetch *fetch)
{
    uint64_t failed = 0;

    fetch->total_bytes = fetch->done_bytes = 0;
    for (size_t i = 0; i < fetch->plan->heading.count; i++) {
        fetch->had[i] = sound_bytes(fetch->folder_fd, &fetch->plan->segments[i], &failed);
        fetch->done_bytes += fetch->had[i];
        fetch->total_bytes += fetch->plan->segments[i].size;
    }
    return failed;
}

static int fetch_rest(struct fetch *fetch, int64_t patience_ns, struct error *err)
{
    int result = 0;

    fetch->wanted = (struct place){0};
    fetch->heard_ns = fetch->shown_ns = clock_mono_ns();
    go_back(fetch);
    while (result == 0 && fetch->wanted.segment < fetch->plan->heading.count) {
        result = step(fetch, patience_ns, err);
        show_progress(fetch, false);
    }
    show_progress(fetch, true);
    return result;
}

int download(const struct plan *plan, struct client *client, int folder_fd, int64_t patience_ns, struct error *err)
{
    struct fetch fetch = {plan, client, folder_fd, calloc(plan->heading.count + 1, sizeof(int64_t)),
                          .ask_again_after_ns = ASK_AGAIN_FIRST_NS};

    if (!fetch.had)
        return error_set(err, -ENOMEM, "out of memory");
    take_stock(&fetch);
    if (fetch.done_bytes > 0)
        log_info("resuming at %s of %s", size_text(fetch.done_bytes).text, size_text(fetch.total_bytes).text);
    int result = fetch_rest(&fetch, patience_ns, err);
    if (result == 0 && take_stock(&fetch) > 0) {
        log_warning("part of it fails its checksum, and is fetched again");
        result = fetch_rest(&fetch, patience_ns, err);
    }
    free(fetch.had);
    return result;
}
