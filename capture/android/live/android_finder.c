#include "capture/android/live/android_finder.h"

#include <ctype.h>
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/text.h"
#include "capture/android/adb/adb_server.h"
#include "capture/android/adb/adb_stream.h"
#include "capture/android/live/android_settings.h"

#define BOOT_IT "Boot the phone into Android."

static const struct state {
    const char *words;
    const char *problem; /* NULL if the phone can be used. */
    const char *reason;
    const char *fix;
    bool is_unsettled;
} STATES[] = {
    {"device", NULL, NULL, NULL, false},
    {"offline", DEVICE_OFFLINE, "adb sees the phone, which does not answer",
     "If it stays so, replug the phone, or try another cable or port.", true},
    {"connecting", DEVICE_OFFLINE, "adb is connecting to the phone", "", true},
    {"authorizing", DEVICE_OFFLINE, "adb is offering its key to the phone", "", true},
    {"unauthorized", DEVICE_UNAUTHORIZED, "the phone has not accepted this host's adb key",
     "Unlock the phone, tick \"Always allow from this computer\" and tap Allow. If it does not ask, replug it.", true},
    {"no permissions", DEVICE_NO_PERMISSIONS, "the adb server may not open the phone's USB device",
     "Install udev rules for the phone (on Debian, android-sdk-platform-tools-common), add the adb server's user to "
     "the group plugdev, and replug the phone.",
     false},
    {"recovery", DEVICE_NOT_BOOTED, "the phone is in recovery", BOOT_IT, false},
    {"sideload", DEVICE_NOT_BOOTED, "the phone waits for a sideloaded update", BOOT_IT, false},
    {"rescue", DEVICE_NOT_BOOTED, "the phone is in rescue mode", BOOT_IT, false},
    {"bootloader", DEVICE_NOT_BOOTED, "the phone is in its bootloader", BOOT_IT, false},
    {"host", DEVICE_NOT_BOOTED, "adb lists it as a host, not a phone", BOOT_IT, false},
};

static const struct state UNKNOWN_STATE = {"", DEVICE_UNKNOWN_STATE,
                                           "adb lists the phone in a state that jankd does not know",
                                           "See what `adb devices -l` says.", true};

static bool take_word(struct bytes *cursor, struct bytes *word)
{
    *cursor = bytes_trim(*cursor);
    return bytes_take_part(cursor, ' ', word);
}

static const struct state *state_at(struct bytes text)
{
    for (size_t i = 0; i < ARRAY_LENGTH(STATES); i++) {
        struct bytes rest = text;

        if (bytes_take_prefix(&rest, STATES[i].words) && (rest.size == 0 || rest.data[0] == ' '))
            return &STATES[i];
    }
    return NULL;
}

/* Serials may hold spaces, so one ends only where a state begins. Leaves the cursor at the state. */
static const struct state *take_serial(struct bytes *line, struct bytes *serial)
{
    const struct bytes whole = *line;

    take_word(line, serial);
    struct bytes rest = *line;
    struct bytes word;
    do {
        rest = bytes_trim(rest);
        const struct state *state = state_at(rest);
        if (state) {
            *serial = bytes_trim(bytes_of(whole.data, whole.size - rest.size));
            *line = rest;
            return state;
        }
    } while (take_word(&rest, &word) && !bytes_starts_with(word, "product:"));
    return &UNKNOWN_STATE;
}

/* "1-4.2", which newer servers print without "usb:". */
static bool is_bare_usb_path(struct bytes word)
{
    int64_t bus = 0;

    return bytes_take_integer(&word, &bus) && bytes_take_prefix(&word, "-") && word.size > 0 && isdigit(word.data[0]);
}

static void read_details(struct bytes details, struct found_phone *phone)
{
    bool phone_speaks = false; /* From "product:" on the text is the phone's own, and may imitate anything. */
    struct bytes word;

    while (take_word(&details, &word)) {
        phone_speaks = phone_speaks || bytes_starts_with(word, "product:");
        if (!phone_speaks && (bytes_take_prefix(&word, "usb:") || is_bare_usb_path(word)))
            text_clean(phone->port, sizeof phone->port, word);
        else if (bytes_take_prefix(&word, "model:"))
            text_clean(phone->model, sizeof phone->model, word);
        else if (details.size == 0 && bytes_take_prefix(&word, "transport_id:"))
            bytes_to_integer(word, &phone->handle);
    }
}

static const struct state *read_phone(struct bytes line, struct found_phone *phone)
{
    struct bytes serial = {0};
    const struct state *state = take_serial(&line, &serial);

    *phone = (struct found_phone){0};
    text_clean(phone->serial, sizeof phone->serial,
               bytes_is(serial, "(no serial number)") ? bytes_of_text("no-serial") : serial);
    read_details(line, phone);
    if (!phone->port[0] && bytes_contains(serial, ":"))
        text_clean(phone->port, sizeof phone->port, serial);
    if (state->problem)
        phone_problem_set(&phone->problem, state->problem, state->reason, state->fix);
    else if (phone->handle <= 0)
        phone_problem_set(&phone->problem, DEVICE_ADB_TOO_OLD, "the adb server gives no transport ids",
                          "Run the adb server of platform-tools 27 or later.");
    return state;
}

void adb_devices_read(struct bytes list, struct adb_devices *devices)
{
    struct bytes line;

    devices->count = devices->left_out = 0;
    devices->is_unsettled = false;
    while (bytes_take_part(&list, '\n', &line)) {
        line = bytes_trim(line);
        if (line.size == 0)
            continue;
        if (devices->count == FOUND_PHONES_MAX)
            devices->left_out++;
        else if (read_phone(line, &devices->phones[devices->count++])->is_unsettled)
            devices->is_unsettled = true;
    }
}

#define RETRY_NS NS_PER_S
#define ANSWER_NS (10 * NS_PER_S)
#define LOOKUP_POLL_NS (20 * NS_PER_MS)

/* The server does not announce the step from `offline` to `unauthorized`, but a new tracker gets the true list. */
#define ASK_AGAIN_NS NS_PER_S

enum stage { CLOSED, CONNECTING, ASKED, ACCEPTED, TRACKING };

struct tracker {
    struct adb_server server;
    struct socket_address address; /* Of the connection. */
    struct phone_listener listener;
    enum stage stage;
    int fd;
    int64_t deadline_mono_ns;
    struct buffer in;
    struct adb_devices devices;
};

static void disconnect(struct tracker *tracker)
{
    if (tracker->stage != CLOSED)
        close(tracker->fd);
    tracker->stage = CLOSED;
    buffer_clear(&tracker->in);
}

static int send_request(struct tracker *tracker, struct error *err)
{
    struct buffer out = {.limit = ADB_REQUEST_MAX};
    int code = adb_put_request(&out, "host:track-devices-l", err);

    /* A new socket takes so few bytes whole, or not at all while it connects. */
    if (code == 0 && send(tracker->fd, out.data, out.size, MSG_NOSIGNAL) < 0)
        code = errno == EAGAIN ? -EAGAIN : error_from_errno(err, "connecting");
    buffer_done(&out);
    if (code == 0)
        tracker->stage = ASKED;
    return code;
}

static void publish(struct tracker *tracker, struct bytes text, int64_t now_mono_ns)
{
    struct adb_devices *devices = &tracker->devices;

    adb_devices_read(text, devices);
    for (size_t i = 0; i < devices->count; i++)
        devices->phones[i].daemon = tracker->address;
    tracker->stage = TRACKING;
    tracker->deadline_mono_ns = devices->is_unsettled ? now_mono_ns + ASK_AGAIN_NS : UNKNOWN;
    const struct phone_list list = {.phones = devices->phones, .count = devices->count, .left_out = devices->left_out};
    tracker->listener.take(tracker->listener.context, &list);
}

static int receive(struct tracker *tracker, int64_t now_mono_ns, struct error *err)
{
    int code = adb_read(tracker->fd, &tracker->in, err);
    struct bytes rest = buffer_bytes(&tracker->in);
    struct bytes text;

    if (code == 0 && tracker->stage == ASKED && (code = adb_take_status(&rest, err)) == 0)
        tracker->stage = ACCEPTED;
    while (code == 0 && (code = adb_take_block(&rest, &text, err)) == 0)
        publish(tracker, text, now_mono_ns);
    buffer_drop_front(&tracker->in, tracker->in.size - rest.size);
    return code;
}

static int advance(struct tracker *tracker, int64_t now_mono_ns, struct error *err)
{
    int code = tracker->stage > CONNECTING ? receive(tracker, now_mono_ns, err) : -EAGAIN;

    if (code != -EAGAIN)
        return code;
    if (is_known(tracker->deadline_mono_ns) && now_mono_ns >= tracker->deadline_mono_ns) {
        if (tracker->stage != CLOSED && tracker->stage != TRACKING)
            return error_set(err, -ETIMEDOUT, "it does not answer");
        disconnect(tracker);
        tracker->deadline_mono_ns = now_mono_ns + LOOKUP_POLL_NS;
        if ((code = adb_server_address(&tracker->server, &tracker->address, err)) < 0 ||
            (code = socket_address_connect(&tracker->address, &tracker->fd, err)) < 0)
            return code;
        tracker->stage = CONNECTING;
        tracker->deadline_mono_ns = now_mono_ns + ANSWER_NS;
    }
    return tracker->stage == CONNECTING ? send_request(tracker, err) : 0;
}

/* The empty list also retires every transport id, which a restarted server would give to other phones. */
static void report_failure(struct tracker *tracker, const struct error *err)
{
    struct phone_list list = {0};
    char reason[PHONE_SENTENCE_MAX];

    text_format(reason, sizeof reason, "adb server at %s: %s", tracker->server.text, err->message);
    phone_problem_set(&list.problem, "no_adb_server", reason,
                      "Start it with `adb start-server`, or correct [android] adb. jankd never starts one itself.");
    tracker->listener.take(tracker->listener.context, &list);
}

static struct finder_wish tracker_run(void *finder, int64_t now_mono_ns)
{
    struct tracker *tracker = finder;
    struct error err;
    const int code = advance(tracker, now_mono_ns, &err);

    if (code < 0 && code != -EAGAIN) {
        disconnect(tracker);
        if (tracker->devices.count > 0) /* A container that restarts may get another address. */
            adb_server_forget(&tracker->server);
        const bool has_next = adb_server_try_next(&tracker->server);
        tracker->devices.count = 0;
        tracker->deadline_mono_ns = now_mono_ns + (has_next ? 0 : RETRY_NS);
        if (!has_next)
            report_failure(tracker, &err);
    }
    return (struct finder_wish){.fd = tracker->stage == CLOSED ? -1 : tracker->fd,
                                .events = tracker->stage == CONNECTING ? POLLOUT : POLLIN,
                                .deadline_mono_ns = tracker->deadline_mono_ns};
}

static int tracker_open(const void *values, struct phone_listener listener, void **finder, struct error *err)
{
    const struct android_settings *settings = values;

    *finder = NULL;
    if (strcmp(settings->adb, "off") == 0)
        return 0;
    const int code = adb_server_check(settings->adb, err);
    if (code < 0)
        return code;
    struct tracker *tracker = calloc(1, sizeof *tracker);
    if (!tracker)
        return error_set(err, -ENOMEM, "out of memory");
    text_copy(tracker->server.text, sizeof tracker->server.text, settings->adb);
    tracker->listener = listener;
    tracker->in.limit = 2 * ADB_BLOCK_MAX;
    *finder = tracker;
    return 0;
}

static void tracker_close(void *finder)
{
    struct tracker *tracker = finder;

    if (!tracker)
        return;
    disconnect(tracker);
    adb_server_forget(&tracker->server);
    buffer_done(&tracker->in);
    free(tracker);
}

const struct finder_type android_finder = {&android_setting_table, tracker_open, tracker_run, tracker_close};
