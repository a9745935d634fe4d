#include "capture/ios/ios_finder.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "capture/ios/wire/plists.h"

#define FIELD(name) SETTING_FIELD(struct ios_settings, name)
#define RETRY_NS NS_PER_S
#define ANSWER_NS (10 * NS_PER_S)

enum { READ_SIZE = 16 * 1024, UNDASHED_UDID_SIZE = 24, UDID_CHIP_SIZE = 8 };

bool ios_setting_is_off(const char *value)
{
    return strcmp(value, "off") == 0;
}

/* libusbmuxd would take any other form for the machine's own usbmuxd, without a word. */
static int check_address(const char *value, struct error *err)
{
    struct socket_address address;

    return ios_setting_is_off(value) ? 0 : socket_address_parse(value, &address, err);
}

static int check_folder(const char *value, struct error *err)
{
    return ios_setting_is_off(value) || value[0] == '/'
               ? 0
               : error_set(err, -EINVAL, "the value is neither a path that starts with / nor off");
}

static const struct setting ROWS[] = {
    {"usbmuxd", SETTING_TEXT, FIELD(usbmuxd), .fallback = "UNIX:/var/run/usbmuxd", .check = check_address,
     .flags = SETTING_LOCAL, .help = "usbmuxd, as UNIX:/path or IP:PORT, or off."},
    {"tunnel_daemon", SETTING_TEXT, FIELD(tunnel_daemon), .fallback = "off", .check = check_address,
     .flags = SETTING_LOCAL | SETTING_PER_DEVICE,
     .help = "The IP:PORT of pymobiledevice3's or go-ios's tunnel daemon, used from iOS 17 on; 17.0 to 17.3 need one."},
    {"developer_images", SETTING_TEXT, FIELD(developer_images), .fallback = "off", .check = check_folder,
     .flags = SETTING_LOCAL | SETTING_PER_DEVICE,
     .help = "A folder with VERSION/DeveloperDiskImage.dmg and its .signature, to mount up to iOS 16."},
    {"mount_command", SETTING_TEXT, FIELD(mount_command), .fallback = "off",
     .flags = SETTING_LOCAL | SETTING_PRIVATE | SETTING_PER_DEVICE,
     .help = "A shell command that mounts the developer image on the phone $JANKD_UDID, from iOS 17 on."},
    {"gpu_counters", SETTING_SWITCH, FIELD(gpu_counters), .fallback = "off", .flags = SETTING_PER_DEVICE,
     .help = "Experimental: whether to collect the GPU's raw hardware counters."},
    {"context", SETTING_SWITCH, FIELD(context), .fallback = "on", .flags = SETTING_PER_DEVICE,
     .help = "Whether to sample the app's CPU and memory, and the battery."},
    {"silence", SETTING_DURATION, FIELD(silence_ns), .fallback = "10s", .least = "1s", .most = "5m",
     .flags = SETTING_PER_DEVICE, .help = "How long a phone or its tunnel may send nothing before it is reconnected."},
    {"retry", SETTING_DURATION, FIELD(retry_ns), .fallback = "1s", .least = "100ms", .most = "10m",
     .flags = SETTING_PER_DEVICE, .help = "The first wait before connecting again; it doubles, up to 8-fold."},
};

const struct setting_table ios_setting_table = {ROWS, ARRAY_LENGTH(ROWS), sizeof(struct ios_settings)};

/* Each announcement only prompts a new ListDevices, on a socket of its own. That list is always whole, where the
 * announcements after Listen have no end that would tell "no phones" from "not yet". */
struct request {
    const char *type;
    int fd; /* -1 while closed. */
    bool is_sent;
    struct buffer in;
};

struct watcher {
    char address_text[SOCKET_ADDRESS_TEXT_MAX];
    struct socket_address address;
    struct phone_listener listener;
    struct request listen;
    struct request list;
    int64_t deadline_mono_ns; /* For an answer or, while closed, the next try. */
    struct found_phone phones[FOUND_PHONES_MAX];
};

static void hang_up(struct request *request)
{
    if (request->fd >= 0)
        close(request->fd);
    request->fd = -1;
    request->is_sent = false;
    buffer_done(&request->in);
}

/* A new socket takes so few bytes whole, or not at all while it connects. */
static int send_request(struct request *request, struct error *err)
{
    struct buffer out = {.limit = 4 * KIB};
    plist_t message = plists_request("MessageType", request->type);
    int code = 0;

    plists_write(&out, FRAMING_USBMUX, message);
    plist_free(message);
    if (send(request->fd, out.data, out.size, MSG_NOSIGNAL) < 0)
        code = errno == EAGAIN ? -EAGAIN : error_from_errno(err, "connecting");
    buffer_done(&out);
    request->is_sent = code == 0;
    return code;
}

static int next_message(struct request *request, plist_t *message, struct error *err)
{
    int code = request->is_sent ? 0 : send_request(request, err);

    while (code == 0) {
        struct bytes rest = buffer_bytes(&request->in);

        code = plists_take(&rest, FRAMING_USBMUX, message, err);
        if (code != -EAGAIN) {
            buffer_drop_front(&request->in, request->in.size - rest.size);
            return code;
        }
        uint8_t *room = buffer_reserve(&request->in, READ_SIZE);
        const ssize_t got = room ? recv(request->fd, room, READ_SIZE, 0) : -1;
        if (got < 0)
            return errno == EAGAIN || errno == EINTR ? -EAGAIN : error_from_errno(err, "reading");
        request->in.size += (size_t)got;
        code = got > 0 ? 0 : error_set(err, -EPIPE, "it closed the connection");
    }
    return code;
}

/* usbmuxd leaves out the dash of a newer phone's UDID, which every other tool and the phone itself show. */
static bool describe(plist_t record, struct found_phone *phone)
{
    plist_t properties = plists_get(record, "Properties");
    const struct bytes serial = plists_text(properties, "SerialNumber");
    const int64_t location = plists_integer(properties, "LocationID");

    *phone = (struct found_phone){.handle = plists_integer(record, "DeviceID")};
    if (serial.size == UNDASHED_UDID_SIZE)
        text_format(phone->serial, sizeof phone->serial, "%.*s-%.*s", UDID_CHIP_SIZE, serial.data,
                    UNDASHED_UDID_SIZE - UDID_CHIP_SIZE, serial.data + UDID_CHIP_SIZE);
    else
        text_clean(phone->serial, sizeof phone->serial, serial);
    if (location > 0)
        text_format(phone->port, sizeof phone->port, "0x%08" PRIx64, (uint64_t)location);
    return phone->handle >= 0 && serial.size > 0 && bytes_is(plists_text(properties, "ConnectionType"), "USB");
}

static int take_list(struct watcher *watcher, struct error *err)
{
    struct phone_list list = {.phones = watcher->phones};
    plist_t message = NULL;
    const int code = next_message(&watcher->list, &message, err);

    if (code < 0)
        return code;
    plist_t records = plists_get(message, "DeviceList");
    for (uint32_t i = 0; i < plists_length(message, "DeviceList"); i++) {
        struct found_phone phone;

        if (!describe(plist_array_get_item(records, i), &phone))
            continue;
        if (list.count < FOUND_PHONES_MAX)
            watcher->phones[list.count++] = phone;
        else
            list.left_out++;
    }
    const bool is_list = records != NULL;
    plist_free(message);
    if (!is_list)
        return error_set(err, -EPROTO, "it refuses to list its phones");
    hang_up(&watcher->list);
    watcher->deadline_mono_ns = UNKNOWN;
    watcher->listener.take(watcher->listener.context, &list);
    return 0;
}

static int take_announcements(struct watcher *watcher, int64_t now_mono_ns, struct error *err)
{
    plist_t message = NULL;
    bool has_news = false;
    int code = 0;

    while ((code = next_message(&watcher->listen, &message, err)) == 0) {
        const bool is_refusal = plists_integer(message, "Number") > 0;

        plist_free(message);
        if (is_refusal)
            return error_set(err, -EPROTO, "it refuses to announce its phones");
        has_news = true;
    }
    if (code != -EAGAIN || !has_news)
        return code;
    watcher->deadline_mono_ns = now_mono_ns + ANSWER_NS;
    return socket_address_connect(&watcher->address, &watcher->list.fd, err);
}

static int advance(struct watcher *watcher, int64_t now_mono_ns, struct error *err)
{
    const bool is_due = is_known(watcher->deadline_mono_ns) && now_mono_ns >= watcher->deadline_mono_ns;
    int code = 0;

    if (watcher->listen.fd < 0) {
        if (!is_due)
            return 0;
        watcher->deadline_mono_ns = now_mono_ns + ANSWER_NS;
        code = socket_address_connect(&watcher->address, &watcher->listen.fd, err);
    }
    if (code == 0)
        code = watcher->list.fd >= 0 ? take_list(watcher, err) : take_announcements(watcher, now_mono_ns, err);
    if (code == -EAGAIN && is_known(watcher->deadline_mono_ns) && now_mono_ns >= watcher->deadline_mono_ns)
        return error_set(err, -ETIMEDOUT, "it does not answer");
    return code;
}

/* udev runs usbmuxd only while an iPhone is attached, so its socket coming and going is no problem. The empty list
 * also retires every device id, which a restarted usbmuxd would give to other phones. */
static void report_failure(const struct watcher *watcher, int code, const struct error *err)
{
    const bool is_absent = watcher->address.any.sa_family == AF_UNIX && (code == -ENOENT || code == -ECONNREFUSED);
    struct phone_list list = {0};
    char reason[PHONE_SENTENCE_MAX];

    text_format(reason, sizeof reason, "usbmuxd at %s: %s", watcher->address_text, err->message);
    if (!is_absent && code != -EPIPE && code != -ECONNRESET)
        phone_problem_set(&list.problem, "no_usbmuxd", reason,
                          "Check `systemctl status usbmuxd` and [ios] usbmuxd. jankd never starts it itself.");
    watcher->listener.take(watcher->listener.context, &list);
}

static struct finder_wish watcher_run(void *finder, int64_t now_mono_ns)
{
    struct watcher *watcher = finder;
    struct error err = {""};
    const int code = advance(watcher, now_mono_ns, &err);

    if (code < 0 && code != -EAGAIN) {
        hang_up(&watcher->listen);
        hang_up(&watcher->list);
        watcher->deadline_mono_ns = now_mono_ns + RETRY_NS;
        report_failure(watcher, code, &err);
    }
    const struct request *awaited = watcher->list.fd >= 0 ? &watcher->list : &watcher->listen;
    return (struct finder_wish){.fd = awaited->fd,
                                .events = awaited->is_sent ? POLLIN : POLLOUT,
                                .deadline_mono_ns = watcher->deadline_mono_ns};
}

static int watcher_open(const void *values, struct phone_listener listener, void **finder, struct error *err)
{
    const struct ios_settings *settings = values;
    const struct buffer in = {.limit = PLIST_MESSAGE_MAX + 2 * READ_SIZE};
    struct socket_address address;

    *finder = NULL;
    if (ios_setting_is_off(settings->usbmuxd))
        return 0;
    const int code = socket_address_parse(settings->usbmuxd, &address, err);
    if (code < 0)
        return code;
    struct watcher *watcher = calloc(1, sizeof *watcher);
    if (!watcher)
        return error_set(err, -ENOMEM, "out of memory");
    text_copy(watcher->address_text, sizeof watcher->address_text, settings->usbmuxd);
    watcher->address = address;
    watcher->listener = listener;
    watcher->listen = (struct request){.type = "Listen", .fd = -1, .in = in};
    watcher->list = (struct request){.type = "ListDevices", .fd = -1, .in = in};
    *finder = watcher;
    return 0;
}

static void watcher_close(void *finder)
{
    struct watcher *watcher = finder;

    if (!watcher)
        return;
    hang_up(&watcher->listen);
    hang_up(&watcher->list);
    free(watcher);
}

const struct finder_type ios_finder = {&ios_setting_table, watcher_open, watcher_run, watcher_close};
