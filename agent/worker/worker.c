#include "agent/worker/worker.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/worker/link.h"
#include "analysis/frames/assembler.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"

enum { LAST_RESORT_SECONDS = 3 };

/* A block of this size is mapped by itself, so it costs only the pages in use and goes back when freed. Unless it is
 * set, glibc raises the size at the first such free. */
enum { OWN_MAPPING_FROM_BYTES = 36 * 1024 };

/* How long a report waits for company while the capture is busy. */
#define SEND_WITHIN_NS (20 * NS_PER_MS)

/* How often free pages inside the heap go back. One long read would otherwise set its size for months. */
#define TRIM_PERIOD_NS (10 * NS_PER_S)

/* A read is slow once data has been coming for this long without a pause for other work, and until none has come for
 * the second time. */
#define SLOW_READ_NS NS_PER_S
#define READ_SILENCE_NS (5 * NS_PER_S)

struct read_pace {
    uint64_t received_bytes;
    int64_t flowing_since_ns; /* 0 between reads. */
    int64_t heard_ns;
    int64_t slow_until_ns;
};

struct worker {
    struct live live; /* First, so that a capture's pointer leads back here. */
    struct link_order first_order;

    struct assembler *assembler; /* NULL until the epoch's first event. */
    struct event_sink assembler_events;
    struct recorder *recorder; /* Likewise. */
    bool records;
    struct live_status status; /* As last reported. */
    struct read_pace pace;

    int64_t heartbeat_due_ns;
    int64_t trim_due_ns;
    int64_t drained_by_ns;
    int64_t trial_end_ns; /* On the phone's clock; 0 before the first tick. */
    bool profile_changed;
    bool orders_ended;

    int64_t send_due_ns; /* INT64_MAX while the packet is empty. */
    struct link_packet packet;
};

static void begin_stopping(struct worker *worker)
{
    if (worker->live.stopping)
        return;
    worker->live.stopping = true;
    worker->drained_by_ns = clock_mono_ns() + LIVE_DRAIN_NS;
}

/* Blocks while the supervisor is behind, so nothing is dropped here: the phone's buffer fills instead, and its
 * overflow is a counted loss. Sending fails only once the supervisor is gone. */
static void send_packet(struct worker *worker)
{
    if (worker->packet.size == 0)
        return;
    while (send(LINK_FD, worker->packet.content, worker->packet.size, MSG_NOSIGNAL) < 0) {
        if (errno != EINTR) {
            begin_stopping(worker);
            shutdown(LINK_FD, SHUT_RDWR); /* What follows a hole must not pass for whole. */
            break;
        }
    }
    worker->packet.size = 0;
    worker->send_due_ns = INT64_MAX;
    if (worker->heartbeat_due_ns != 0) /* Any report shows life, but takes no allowance back. */
        worker->heartbeat_due_ns = clock_mono_ns() + LINK_HEARTBEAT_NS;
}

static void put_report(struct worker *worker, enum link_report_type type, struct bytes member)
{
    while (!link_put(&worker->packet, type, member))
        send_packet(worker);
}

/* For what may be followed by a long call, or by the end of the process. */
static void send_report(struct worker *worker, enum link_report_type type, struct bytes member)
{
    put_report(worker, type, member);
    send_packet(worker);
}

static void send_heartbeat(struct worker *worker, int64_t may_block_ns)
{
    send_report(worker, LINK_HEARTBEAT, bytes_of(&may_block_ns, sizeof may_block_ns));
}

static void send_failure(struct worker *worker, const char *message)
{
    struct error failure = {""};

    text_copy(failure.message, sizeof failure.message, message);
    send_report(worker, LINK_FAILURE, bytes_of(&failure, sizeof failure));
}

static void take_record(void *context, const struct record *record)
{
    struct worker *worker = context;

    while (!link_put_record(&worker->packet, record))
        send_packet(worker);
}

static void take_piece(void *worker, const struct recorder_piece *piece)
{
    put_report(worker, LINK_RECORDING, bytes_of(piece, sizeof piece->block + piece->block.size));
}

static void send_plain(void *worker, struct bytes rest)
{
    struct recorder_piece piece;

    for (struct bytes part; rest.size > 0 && bytes_take(&rest, min_size(rest.size, RECORDER_PIECE_MAX), &part);) {
        piece.block = (struct block){0, (uint32_t)part.size, UNKNOWN, UNKNOWN};
        memcpy(piece.content, part.data, part.size);
        take_piece(worker, &piece);
    }
}

static void take_chunk(struct live *live, const struct chunk *chunk)
{
    struct worker *worker = (struct worker *)live;

    if (live->is_trial)
        chunk_write((struct chunk_writer){send_plain, worker}, chunk);
    else if (worker->recorder)
        recorder_take_chunk(worker->recorder, chunk);
}

/* The worker ends it, and no order: so a replay of the trial stops at the same tick. */
static void follow_trial(struct worker *worker, int64_t tick_ns)
{
    if (worker->trial_end_ns == 0)
        worker->trial_end_ns = tick_ns + worker->first_order.start.trial_ns;
    if (tick_ns >= worker->trial_end_ns)
        begin_stopping(worker);
}

/* The recorder goes first, so that the supervisor has the bytes up to a tick before the alerts that it brings. */
static void take_event(void *context, const struct event *event)
{
    struct worker *worker = context;

    if (!worker->assembler) {
        worker->assembler = assembler_new((struct record_sink){take_record, worker});
        worker->recorder = recorder_new((struct recorder_output){take_piece, worker}, worker->records);
        if (!worker->assembler || !worker->recorder) {
            send_failure(worker, "out of memory; raise [agent] worker_memory");
            _exit(EXIT_FAILED);
        }
        worker->assembler_events = assembler_sink(worker->assembler);
    }
    if (event->type < EVENT_KERNEL_GAP || event->type == EVENT_PACKET) {
        recorder_take(worker->recorder, event);
        worker->live.wants_recap |= recorder_has_begun_segment(worker->recorder);
    }
    if (event->type == EVENT_TICK && worker->live.is_trial)
        follow_trial(worker, event->time_ns);
    event_emit(worker->assembler_events, event);
    if (event->type == EVENT_TICK && worker->first_order.start.tells_received)
        event_emit_gauge(worker->assembler_events, event->time_ns, LINK_GAUGE_RECEIVED,
                         (double)worker->live.received_bytes);
}

static void end_epoch(struct live *live)
{
    struct worker *worker = (struct worker *)live;

    if (!worker->assembler)
        return;
    recorder_free(worker->recorder);
    worker->recorder = NULL;
    assembler_finish(worker->assembler);
    assembler_free(worker->assembler);
    worker->assembler = NULL;
    send_report(worker, LINK_EPOCH_END, (struct bytes){0});
}

static void send_status(struct worker *worker)
{
    struct live_status status = worker->status;

    status.reads_slowly = worker->pace.slow_until_ns != 0;
    send_report(worker, LINK_STATUS, bytes_of(&status, sizeof status));
}

static void report_status(struct live *live, const struct live_status *status)
{
    struct worker *worker = (struct worker *)live;

    /* A difference in padding alone costs one needless report. */
    if (memcmp((const char *)&worker->status, (const char *)status, sizeof *status) == 0)
        return;
    memcpy(&worker->status, status, sizeof *status);
    send_status(worker);
}

/* No frame leaves the worker while a read lasts, which the supervisor could not tell from a phone that is silent. */
static void follow_read(struct worker *worker, bool is_idle, int64_t now_ns)
{
    struct read_pace *pace = &worker->pace;
    const bool was_slow = pace->slow_until_ns != 0;

    if (is_idle || now_ns - pace->heard_ns > READ_SILENCE_NS)
        pace->flowing_since_ns = 0;
    if (!is_idle && worker->live.received_bytes != pace->received_bytes) {
        pace->heard_ns = now_ns;
        if (pace->flowing_since_ns == 0)
            pace->flowing_since_ns = now_ns;
        if (now_ns - pace->flowing_since_ns >= SLOW_READ_NS)
            pace->slow_until_ns = now_ns + READ_SILENCE_NS;
    }
    pace->received_bytes = worker->live.received_bytes;
    if (now_ns >= pace->slow_until_ns)
        pace->slow_until_ns = 0;
    if (was_slow != (pace->slow_until_ns != 0))
        send_status(worker);
}

static void expect_block(struct live *live, int64_t duration_ns)
{
    struct worker *worker = (struct worker *)live;

    send_heartbeat(worker, max_i64(0, min_i64(duration_ns, LINK_BLOCK_MAX_NS)));
    worker->heartbeat_due_ns = 0; /* The next wait takes the allowance back. */
}

static void take_order(struct worker *worker)
{
    struct link_order order;
    const ssize_t size = recv(LINK_FD, &order, sizeof order, MSG_DONTWAIT);

    if (size < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (size > 0 && order.type == LINK_PROFILE) {
        worker->profile_changed |= worker->live.profile != order.profile;
        worker->live.profile = order.profile;
        worker->live.is_in_run = order.is_in_run;
        worker->records = order.records;
        if (worker->recorder)
            recorder_switch(worker->recorder, order.records);
        return;
    }
    worker->orders_ended = true;
    begin_stopping(worker);
}

/* One poll of the capture's descriptors and the link. Returns how many of the former are ready. */
static int poll_once(struct worker *worker, struct pollfd *fds, size_t count, int64_t timeout_ns)
{
    struct pollfd all[LIVE_WAIT_FDS_MAX + 1];
    int ready = 0;

    assert(count <= LIVE_WAIT_FDS_MAX);
    for (size_t i = 0; i < count; i++)
        all[i] = (struct pollfd){.fd = fds[i].fd, .events = fds[i].events};
    all[count] = (struct pollfd){.fd = worker->orders_ended ? -1 : LINK_FD, .events = POLLIN};
    if (poll(all, count + 1, (int)((max_i64(timeout_ns, 0) + NS_PER_MS - 1) / NS_PER_MS)) < 0 && errno != EINTR)
        return -errno;
    for (size_t i = 0; i < count; i++) {
        fds[i].revents = all[i].revents;
        ready += fds[i].revents != 0;
    }
    if (all[count].revents)
        take_order(worker);
    return ready;
}

static int wait_for(struct live *live, struct pollfd *fds, size_t count, int64_t deadline_ns, bool is_idle)
{
    struct worker *worker = (struct worker *)live;

    if (!is_known(deadline_ns))
        deadline_ns = INT64_MAX;
    for (bool has_polled = false;; has_polled = true) {
        const int64_t now_ns = clock_mono_ns();

        if (worker->packet.size > 0)
            worker->send_due_ns = min_i64(worker->send_due_ns, now_ns + SEND_WITHIN_NS);
        if (is_idle || now_ns >= worker->send_due_ns)
            send_packet(worker);
        follow_read(worker, is_idle, now_ns);
        if (is_idle && (live->stopping || worker->profile_changed)) {
            worker->profile_changed = false;
            return -EINTR;
        }
        if (now_ns >= worker->drained_by_ns)
            return -ECANCELED;
        if (has_polled && now_ns >= deadline_ns)
            return 0;
        if (now_ns >= worker->heartbeat_due_ns) {
            send_heartbeat(worker, 0);
            worker->heartbeat_due_ns = now_ns + LINK_HEARTBEAT_NS;
        }
        if (now_ns >= worker->trim_due_ns) {
            malloc_trim(0);
            worker->trim_due_ns = now_ns + TRIM_PERIOD_NS;
        }
        const int64_t wake_ns = min_i64(min_i64(deadline_ns, worker->send_due_ns),
                                        min_i64(worker->heartbeat_due_ns, worker->drained_by_ns));
        const int ready = poll_once(worker, fds, count, wake_ns - now_ns);
        if (ready != 0)
            return ready;
    }
}

/* The end of the orders wakes any wait and reads as a stop. The alarm ends a capture that is stuck in a library. */
static void on_terminate(int signal_number)
{
    const int saved = errno;

    (void)signal_number;
    shutdown(LINK_FD, SHUT_RD);
    alarm(LAST_RESORT_SECONDS);
    errno = saved;
}

static void follow_supervisor(void)
{
    const struct sigaction terminate = {.sa_handler = on_terminate, .sa_flags = SA_RESTART};

    signal(SIGPIPE, SIG_IGN);
    sigaction(SIGTERM, &terminate, NULL);
    prctl(PR_SET_PDEATHSIG, SIGTERM); /* A parent that died before this has already ended the link. */
    fcntl(LINK_FD, F_SETFD, FD_CLOEXEC);
}

static bool is_own_build(const struct link_order *order, ssize_t size, const struct setting_table *settings)
{
    return size == sizeof *order && order->type == LINK_START && strcmp(order->start.build, LINK_BUILD) == 0 &&
           order->start.report_size == sizeof(struct link_report) &&
           order->start.settings_size == settings->values_size;
}

int worker_main(int argc, char **argv, const struct setting_table *settings, live_capture *capture)
{
    static const struct live_host host = {wait_for, report_status, end_epoch, expect_block, take_chunk};
    static struct worker worker; /* Too large for the stack, and there is one to a process. */
    const struct link_start *start = &worker.first_order.start;
    struct error err = {""};

    /* The one argument, the phone's id, is there for `ps`. */
    const ssize_t size = argc == 2 ? recv(LINK_FD, &worker.first_order, sizeof worker.first_order, MSG_TRUNC) : -1;
    if (size <= 0) {
        log_error("%s is started by `jankd run`, not by hand", argv[0]);
        return EXIT_USAGE;
    }
    if (!is_own_build(&worker.first_order, size, settings)) {
        send_failure(&worker, "the worker is of another build than the running jankd; restart jankd");
        return EXIT_FAILED;
    }
    log_set_device(start->id);
    follow_supervisor();
    mallopt(M_MMAP_THRESHOLD, OWN_MAPPING_FROM_BYTES);
    worker.drained_by_ns = worker.send_due_ns = INT64_MAX;
    worker.records = worker.first_order.records;
    worker.live = (struct live){.phone = start->phone,
                                .id = start->id,
                                .settings = start->settings,
                                .events = {take_event, &worker},
                                .profile = worker.first_order.profile,
                                .is_in_run = worker.first_order.is_in_run,
                                .is_trial = start->trial_ns > 0,
                                .host = &host};

    const bool failed = capture(&worker.live, &err) < 0;
    end_epoch(&worker.live);
    if (failed)
        send_failure(&worker, err.message);
    send_packet(&worker);
    return failed ? EXIT_FAILED : EXIT_DONE;
}
