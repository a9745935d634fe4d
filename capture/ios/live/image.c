#include "capture/ios/live/image.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "capture/ios/live/mount_command.h"

#define MOUNTER_SERVICE "com.apple.mobile.mobile_image_mounter"
#define IMAGE_NAME "DeveloperDiskImage.dmg"
#define MOUNT_PATIENCE_NS (60 * NS_PER_S)

enum { SIGNATURE_MAX = 16 * 1024, RETRIES_BETWEEN_MOUNTS = 30 };

struct image {
    int fd;
    uint64_t size;
    size_t signature_size;
    char signature[SIGNATURE_MAX];
};

static bool is_personalised(const struct phone *phone)
{
    return phone->version >= IOS_VERSION(17, 0);
}

static plist_t new_request(const struct phone *phone, const char *command)
{
    plist_t request = plists_request("Command", command);

    plist_dict_set_item(request, "ImageType", plist_new_string(is_personalised(phone) ? "Personalized" : "Developer"));
    return request;
}

static int check_developer_mode(struct phone *phone, struct stream *mounter, struct error *err)
{
    plist_t answer = NULL;
    const int code =
        stream_exchange(mounter, FRAMING_LOCKDOWN, plists_request("Command", "QueryDeveloperModeStatus"), &answer, err);
    const bool is_off = plists_integer(answer, "DeveloperModeStatus") == 0;

    plist_free(answer);
    if (is_off)
        return phone_refuses(phone, DEVICE_DEVELOPER_MODE_OFF, "Developer Mode is off",
                             "Turn on Settings > Privacy & Security > Developer Mode; the phone restarts. If there is "
                             "no such switch, `pymobiledevice3 amfi reveal-developer-mode` shows it.",
                             err);
    return code;
}

static int check_unmounted(struct phone *phone, struct stream *mounter, struct error *err)
{
    plist_t answer = NULL;
    const int code = stream_exchange(mounter, FRAMING_LOCKDOWN, new_request(phone, "LookupImage"), &answer, err);
    const bool is_mounted = plists_length(answer, "ImageSignature") > 0;

    plist_free(answer);
    if (is_mounted)
        return phone_refuses(phone, DEVICE_NO_INSTRUMENTS,
                             "a developer image is mounted, but Instruments is not offered",
                             "Restart the phone, and mount the image made for its iOS version.", err);
    return code;
}

/* The folder is named for the whole version or, as in Xcode, for its first two numbers. */
static int open_image(const struct phone *phone, struct image *image, struct error *err)
{
    const char *folder = phone->settings->developer_images;
    const char *version = phone->status.os_version;
    char path[PATH_MAX];
    struct stat facts;

    text_format(path, sizeof path, "%s/%s/" IMAGE_NAME, folder, version);
    if (version[strspn(version, "0123456789.")] != '\0' || access(path, F_OK) < 0)
        text_format(path, sizeof path, "%s/%d.%d/" IMAGE_NAME, folder, (int)(phone->version / IOS_VERSION(1, 0)),
                    (int)(phone->version % IOS_VERSION(1, 0)));
    image->fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (image->fd < 0 || fstat(image->fd, &facts) < 0)
        return error_from_errno(err, "%s", path);
    image->size = (uint64_t)facts.st_size;

    text_copy(path + strlen(path), sizeof path - strlen(path), ".signature");
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return error_from_errno(err, "%s", path);
    const ssize_t size = read(fd, image->signature, sizeof image->signature);
    close(fd);
    if (size <= 0 || size == sizeof image->signature)
        return error_set(err, -EINVAL, "%s is not a signature", path);
    image->signature_size = (size_t)size;
    return 0;
}

static int expect_status(struct stream *mounter, plist_t request, const char *status, struct error *err)
{
    plist_t answer = NULL;
    int code = stream_exchange(mounter, FRAMING_LOCKDOWN, request, &answer, err);
    const struct bytes problem = plists_text(answer, "Error");
    const struct bytes detail = plists_text(answer, "DetailedError");

    if (code == 0 && !bytes_is(plists_text(answer, "Status"), status))
        code = error_set(err, -EIO, "the phone says %.*s %.*s", (int)problem.size, problem.data, (int)detail.size,
                         detail.data);
    plist_free(answer);
    return code;
}

static int send_image(struct stream *mounter, const struct image *image, struct error *err)
{
    uint8_t block[STREAM_READ_SIZE];
    int code = 0;

    for (uint64_t left = image->size; left > 0 && code == 0;) {
        const ssize_t size = read(image->fd, block, left < sizeof block ? (size_t)left : sizeof block);

        if (size <= 0)
            return error_set(err, -EIO, IMAGE_NAME " cannot be read to its end");
        code = stream_send(mounter, bytes_of(block, (size_t)size), err);
        left -= (uint64_t)size;
    }
    return code;
}

static plist_t signed_request(const struct phone *phone, const char *command, const struct image *image)
{
    plist_t request = new_request(phone, command);

    plist_dict_set_item(request, "ImageSignature", plist_new_data(image->signature, image->signature_size));
    return request;
}

static int mount_own_image(const struct phone *phone, struct stream *mounter, struct error *err)
{
    struct image image = {.fd = -1};
    int code = open_image(phone, &image, err);

    mounter->patience_ns = MOUNT_PATIENCE_NS;
    if (code == 0) {
        plist_t request = signed_request(phone, "ReceiveBytes", &image);

        plist_dict_set_item(request, "ImageSize", plist_new_uint(image.size));
        code = expect_status(mounter, request, "ReceiveBytesAck", err);
    }
    if (code == 0)
        code = send_image(mounter, &image, err);
    if (code == 0)
        code = expect_status(mounter, NULL, "Complete", err);
    if (code == 0)
        code = expect_status(mounter, signed_request(phone, "MountImage", &image), "Complete", err);
    if (image.fd >= 0)
        close(image.fd);
    return code;
}

static int try_mounting(struct phone *phone, struct stream *mounter, struct mounting *mounting, struct error *err)
{
    if (is_personalised(phone))
        stream_close(mounter); /* The command needs the service for itself. */
    const int code = is_personalised(phone) ? mount_command_run(phone, err) : mount_own_image(phone, mounter, err);

    mounting->next_try_mono_ns = clock_mono_ns() + RETRIES_BETWEEN_MOUNTS * phone->settings->retry_ns;
    text_copy(mounting->failure, sizeof mounting->failure,
              code < 0 ? err->message : "it was reported as done, but no image is mounted");
    if (code == 0)
        log_info("mounted the developer image");
    return code;
}

static int mount_or_explain(struct phone *phone, struct stream *mounter, struct mounting *mounting, struct error *err)
{
    const struct ios_settings *settings = phone->settings;
    char reason[PHONE_SENTENCE_MAX] = "the developer image is not mounted";

    if (!ios_setting_is_off(is_personalised(phone) ? settings->mount_command : settings->developer_images)) {
        if (clock_mono_ns() >= mounting->next_try_mono_ns && try_mounting(phone, mounter, mounting, err) == 0)
            return 0;
        text_format(reason, sizeof reason, "mounting the developer image failed: %s", mounting->failure);
    }
    return phone_refuses(
        phone, DEVICE_IMAGE_NOT_MOUNTED, reason,
        is_personalised(phone)
            ? "Mount it, for example with `pymobiledevice3 mounter auto-mount`. Name such a command in "
              "[ios] mount_command, and jankd runs it after each reboot."
            : "Put VERSION/" IMAGE_NAME " and its .signature, from Xcode, in the folder that "
              "[ios] developer_images names, and jankd mounts it after each reboot.",
        err);
}

int image_restore(struct phone *phone, struct mounting *mounting, struct error *err)
{
    struct stream mounter = {0};
    int code = lockdown_open_service(phone, MOUNTER_SERVICE, TLS_STAYS_ON, &mounter, err);

    if (code == 0 && phone->version >= IOS_VERSION(16, 0))
        code = check_developer_mode(phone, &mounter, err);
    if (code == 0)
        code = check_unmounted(phone, &mounter, err);
    if (code == 0)
        code = mount_or_explain(phone, &mounter, mounting, err);
    stream_close(&mounter);
    return code;
}
