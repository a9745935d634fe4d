#include "capture/android/adb/devices.h"

#include <ctype.h>

#include "base/text.h"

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
