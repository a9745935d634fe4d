#include "capture/ios/link/lockdown.h"

#include <libimobiledevice/lockdown.h>
#include <stdlib.h>

#include "base/text.h"

#define LIBRARY_PATIENCE_NS (35 * NS_PER_S) /* libimobiledevice waits 30 s for an answer. */
#define SIDE_PATIENCE_NS (3 * NS_PER_S)
#define PAIRING_FIX "Unlock the phone, run `idevicepair -u UDID pair` on the rack, tap Trust, and run it again."

enum { LOCKDOWN_PORT = 62078 };

int ios_phone_init(struct phone *phone, struct live *live, struct error *err)
{
    *phone = (struct phone){.live = live, .settings = live->settings};
    if (setenv("USBMUXD_SOCKET_ADDRESS", phone->settings->usbmuxd, 1) < 0)
        return error_from_errno(err, "setting USBMUXD_SOCKET_ADDRESS");
    return socket_address_parse(phone->settings->usbmuxd, &phone->usbmuxd, err);
}

int phone_refuses(struct phone *phone, const char *name, const char *reason, const char *fix, struct error *err)
{
    phone_problem_set(&phone->status.problem, name, reason, fix);
    return error_set(err, PHONE_REFUSES, "%s", phone->status.problem.reason);
}

/* Frees `request`, and leaves `stream` open only on success. */
static int ask_usbmuxd(struct phone *phone, plist_t request, struct stream *stream, plist_t *answer, struct error *err)
{
    int code = stream_connect(stream, phone->live, &phone->usbmuxd, err);

    if (code == 0)
        code = stream_exchange(stream, FRAMING_USBMUX, request, answer, err);
    else
        plist_free(request);
    if (code == 0)
        return 0;
    stream_close(stream);
    return error_wrap(err, code, "usbmuxd");
}

static int connect_to_port(struct phone *phone, uint16_t port, struct stream *stream, struct error *err)
{
    plist_t request = plists_request("MessageType", "Connect");
    plist_t answer = NULL;

    plist_dict_set_item(request, "DeviceID", plist_new_uint((uint64_t)phone->live->phone.handle));
    plist_dict_set_item(request, "PortNumber", plist_new_uint(htons(port)));
    const int code = ask_usbmuxd(phone, request, stream, &answer, err);
    const bool is_connected = plists_integer(answer, "Number") == 0;
    plist_free(answer);
    if (code < 0 || is_connected)
        return code;
    stream_close(stream);
    return error_set(err, -ECONNREFUSED, "usbmuxd cannot reach port %u of the phone", port);
}

static int get_text(struct stream *lockdown, const char *key, char out[PHONE_TEXT_MAX], struct error *err)
{
    plist_t request = plists_request("Request", "GetValue");
    plist_t answer = NULL;

    plist_dict_set_item(request, "Key", plist_new_string(key));
    const int code = stream_exchange(lockdown, FRAMING_LOCKDOWN, request, &answer, err);
    if (code == 0)
        text_clean(out, PHONE_TEXT_MAX, plists_text(answer, "Value"));
    plist_free(answer);
    return code;
}

static int parse_version(struct phone *phone, struct error *err)
{
    struct bytes text = bytes_of_text(phone->status.os_version);
    int64_t major = 0;
    int64_t minor = 0;

    if (!bytes_take_integer(&text, &major) || (bytes_take_prefix(&text, ".") && !bytes_take_integer(&text, &minor)) ||
        major > 999 || minor < 0 || minor > 99)
        return error_set(err, -EPROTO, "\"%s\" is no iOS version", phone->status.os_version);
    if (major < 12)
        return phone_refuses(phone, DEVICE_UNSUPPORTED, "iOS before 12 is not supported", "Update the phone.", err);
    phone->version = IOS_VERSION(major, minor);
    return 0;
}

int lockdown_identify(struct phone *phone, struct error *err)
{
    struct stream lockdown = {0};
    int code = connect_to_port(phone, LOCKDOWN_PORT, &lockdown, err);

    if (code == 0)
        code = get_text(&lockdown, "ProductVersion", phone->status.os_version, err);
    if (code == 0)
        code = get_text(&lockdown, "ProductType", phone->status.model, err);
    if (code == 0)
        code = get_text(&lockdown, "BuildVersion", phone->status.os_build, err);
    stream_close(&lockdown);
    return code < 0 ? error_wrap(err, code, "asking lockdown") : parse_version(phone, err);
}

/* It holds private keys: no part of it goes into a message. */
static int read_pair_record(struct phone *phone, plist_t *record, struct error *err)
{
    plist_t request = plists_request("MessageType", "ReadPairRecord");
    plist_t answer = NULL;
    struct stream stream = {0};

    plist_dict_set_item(request, "PairRecordID", plist_new_string(phone->live->phone.serial));
    const int code = ask_usbmuxd(phone, request, &stream, &answer, err);
    stream_close(&stream);
    plists_parse(plists_data(answer, "PairRecordData"), record, &(struct error){""});
    plist_free(answer);
    if (code < 0 || plists_text(*record, "HostID").size > 0)
        return code;
    return phone_refuses(phone, DEVICE_NOT_TRUSTED, "this rack has never been paired with the phone", PAIRING_FIX, err);
}

static int explain(struct phone *phone, lockdownd_error_t problem, const char *service, struct error *err)
{
    switch (problem) {
    case LOCKDOWN_E_SUCCESS:
        return 0;
    case LOCKDOWN_E_PASSWORD_PROTECTED:
    case LOCKDOWN_E_ESCROW_LOCKED:
        return phone_refuses(phone, DEVICE_LOCKED, "the phone starts no service while it is locked",
                             "Unlock it. On a lab phone, remove the passcode and set Auto-Lock to Never.", err);
    case LOCKDOWN_E_INVALID_HOST_ID:
    case LOCKDOWN_E_INVALID_PAIR_RECORD:
    case LOCKDOWN_E_MISSING_PAIR_RECORD:
    case LOCKDOWN_E_USER_DENIED_PAIRING:
    case LOCKDOWN_E_PAIRING_DIALOG_RESPONSE_PENDING:
        return phone_refuses(phone, DEVICE_NOT_TRUSTED, "the phone does not accept this rack's pair record",
                             PAIRING_FIX, err);
    case LOCKDOWN_E_INVALID_SERVICE:
    case LOCKDOWN_E_SERVICE_PROHIBITED:
        return error_set(err, -ENOSYS, "the phone does not offer %s", service);
    default:
        return error_set(err, -EIO, "starting %s: libimobiledevice's lockdown error %d", service, problem);
    }
}

/* The handshake would begin pairing without a pair record, so the caller has made sure of one. */
static int start_service(struct phone *phone, const char *name, uint16_t *port, bool *wants_tls, struct error *err)
{
    idevice_t device = NULL;
    lockdownd_client_t client = NULL;
    lockdownd_service_descriptor_t service = NULL;

    live_expect_block(phone->live, LIBRARY_PATIENCE_NS);
    if (idevice_new_with_options(&device, phone->live->phone.serial, IDEVICE_LOOKUP_USBMUX) != IDEVICE_E_SUCCESS)
        return error_set(err, -ENODEV, "usbmuxd no longer lists the phone");
    lockdownd_error_t problem = lockdownd_client_new_with_handshake(device, &client, "jankd");
    if (problem == LOCKDOWN_E_SUCCESS)
        problem = lockdownd_start_service(client, name, &service);
    if (service) {
        *port = service->port;
        *wants_tls = service->ssl_enabled;
        lockdownd_service_descriptor_free(service);
    }
    if (client)
        lockdownd_client_free(client);
    idevice_free(device);
    return explain(phone, problem, name, err);
}

int lockdown_open_service(struct phone *phone, const char *name, enum tls_use tls_use, struct stream *stream,
                          struct error *err)
{
    plist_t record = NULL;
    uint16_t port = 0;
    bool wants_tls = false;
    int code = lockdown_identify(phone, err); /* A silent phone is found out here, where waiting blocks nothing. */

    if (code == 0)
        code = read_pair_record(phone, &record, err);
    if (code == 0)
        code = start_service(phone, name, &port, &wants_tls, err);
    if (code == 0)
        code = connect_to_port(phone, port, stream, err);
    if (code == 0 && wants_tls)
        code = stream_start_tls(stream, plists_data(record, "RootCertificate"), plists_data(record, "RootPrivateKey"),
                                err);
    if (code == 0 && wants_tls && tls_use == TLS_HANDSHAKE_ONLY)
        stream_leave_tls(stream);
    plist_free(record);
    if (code < 0)
        stream_close(stream);
    return code;
}

int lockdown_open_side_service(struct phone *phone, const char *name, struct stream *stream, struct error *err)
{
    const int code = lockdown_open_service(phone, name, TLS_STAYS_ON, stream, err);

    if (code == 0)
        stream->tapped = live_tap_open(phone->live, name);
    else
        live_tap(phone->live, CHUNK_REFUSED, 0, bytes_of_text(name));
    stream->patience_ns = min_i64(stream->patience_ns, SIDE_PATIENCE_NS);
    phone->status.problem = (struct phone_problem){0};
    return code;
}
