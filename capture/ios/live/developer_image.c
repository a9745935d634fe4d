#include "capture/ios/live/developer_image.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"

#define MOUNTER_SERVICE "com.apple.mobile.mobile_image_mounter"
#define PERSONALISED "Personalized"
#define IMAGE_NAME "DeveloperDiskImage.dmg"
#define MOUNT_PATIENCE_NS (60 * NS_PER_S)
#define COMMAND_PATIENCE_NS (MOUNT_COMMAND_MAX_S * NS_PER_S)
#define POLL_PERIOD_NS (100 * NS_PER_MS)

enum { SIGNATURE_MAX = 16 * 1024, OUTPUT_KEPT = 160, RETRIES_BETWEEN_MOUNTS = 30 };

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

    plist_dict_set_item(request, "ImageType", plist_new_string(is_personalised(phone) ? PERSONALISED : "Developer"));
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

static bool lists_image(plist_t answer)
{
    for (uint32_t i = 0; i < plists_length(answer, "EntryList"); i++) {
        if (bytes_is(plists_text(plist_array_get_item(plists_get(answer, "EntryList"), i), "DiskImageType"),
                     PERSONALISED))
            return true;
    }
    return false;
}

/* iOS 27 may leave a mounted image out of the first answer. A phone that does not know the second question may hang up.
 */
static int ask_if_mounted(const struct phone *phone, struct stream *mounter, bool *is_mounted, struct error *err)
{
    plist_t answer = NULL;
    const int code = stream_exchange(mounter, FRAMING_LOCKDOWN, new_request(phone, "LookupImage"), &answer, err);

    *is_mounted = plists_length(answer, "ImageSignature") > 0;
    plist_free(answer);
    answer = NULL;
    if (code == 0 && !*is_mounted && is_personalised(phone) &&
        stream_exchange(mounter, FRAMING_LOCKDOWN, plists_request("Command", "CopyDevices"), &answer,
                        &(struct error){""}) == 0)
        *is_mounted = lists_image(answer);
    plist_free(answer);
    return code;
}

static int check_unmounted(struct phone *phone, struct stream *mounter, struct error *err)
{
    bool is_mounted = false;
    const int code = ask_if_mounted(phone, mounter, &is_mounted, err);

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

/* Standard input is a lifeline: if it ends without a line, the worker has died, and a guard ends the whole group.
 * The worker's memory limit is not meant for the lab's tools. pymobiledevice3 and go-ios take an address with a colon
 * for a host and a port, and want a socket's path bare. */
static const char LAUNCHER[] = "exec 3<&0 </dev/null; ({ read -r _ <&3 || kill -s KILL 0; } >/dev/null 2>&1 &); "
                               "export JANKD_USBMUXD=\"$USBMUXD_SOCKET_ADDRESS\"; "
                               "USBMUXD_SOCKET_ADDRESS=\"${JANKD_USBMUXD#UNIX:}\"; "
                               "exec 3<&-; ulimit -S -d \"$(ulimit -H -d)\"; eval \"$1\"";

/* In a process group of its own, so that all of it can be ended. Returns an errno. */
static int spawn(const char *command, int lifeline_fd, int output_fd, pid_t *pid)
{
    char *arguments[] = {"sh", "-c", (char *)LAUNCHER, "mount_command", (char *)command, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t signals;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, lifeline_fd, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output_fd, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output_fd, STDERR_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    posix_spawnattr_init(&attributes);
    sigfillset(&signals);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
    const int problem = posix_spawn(pid, "/bin/sh", &actions, &attributes, arguments, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return problem;
}

/* Keeps only the end of the output. */
static void read_output(struct pollfd *output, struct buffer *tail)
{
    uint8_t *room = buffer_reserve(tail, tail->limit - OUTPUT_KEPT);
    const ssize_t size = room && output->fd >= 0 ? read(output->fd, room, tail->limit - OUTPUT_KEPT) : -1;

    if (size == 0)
        output->fd = -1;
    if (size <= 0)
        return;
    tail->size += (size_t)size;
    buffer_drop_front(tail, tail->size - min_size(tail->size, OUTPUT_KEPT));
}

/* Sets `err` after status 0 too, which pymobiledevice3 also gives for a failure. */
static int report_exit(int status, struct bytes output, struct error *err)
{
    struct bytes last_line = bytes_of_text("");
    char text[OUTPUT_KEPT + 1];

    for (output = bytes_trim(output); bytes_take_part(&output, '\n', &last_line);)
        continue;
    text_clean(text, sizeof text, last_line);
    const int code =
        error_set(err, -EIO, "mount_command ended with %s %d: %s", WIFEXITED(status) ? "status" : "signal",
                  WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status), text[0] ? text : "it printed nothing");
    return WIFEXITED(status) && WEXITSTATUS(status) == 0 ? 0 : code;
}

static int await(struct live *live, pid_t pid, int output_fd, struct error *err)
{
    const int64_t deadline_ns = clock_mono_ns() + COMMAND_PATIENCE_NS;
    struct pollfd output = {.fd = output_fd, .events = POLLIN};
    struct buffer tail = {.limit = 128 * KIB}; /* More than a pipe holds. */
    int status = 0;
    int code = 0;

    while (code == 0 && waitpid(pid, &status, WNOHANG) == 0) {
        live_idle(live, &output, 1, clock_mono_ns() + POLL_PERIOD_NS);
        read_output(&output, &tail);
        if (live->stopping || clock_mono_ns() > deadline_ns) {
            kill(-pid, SIGKILL);
            waitpid(pid, &status, 0);
            code = error_set(err, -ETIMEDOUT, "mount_command took over %s", units_duration(COMMAND_PATIENCE_NS).text);
        }
    }
    read_output(&output, &tail);
    if (code == 0)
        code = report_exit(status, buffer_bytes(&tail), err);
    buffer_done(&tail);
    return code;
}

static int run_on_lifeline(const struct phone *phone, int lifeline_fd, struct error *err)
{
    int output[2];
    pid_t pid = 0;

    if (setenv("JANKD_UDID", phone->live->phone.serial, 1) < 0 ||
        setenv("JANKD_IOS_VERSION", phone->status.os_version, 1) < 0 || pipe2(output, O_CLOEXEC) < 0)
        return error_from_errno(err, "preparing mount_command");
    fcntl(output[0], F_SETFL, O_NONBLOCK);
    const int problem = spawn(phone->settings->mount_command, lifeline_fd, output[1], &pid);
    close(output[1]);
    errno = problem;
    const int code =
        problem ? error_from_errno(err, "starting mount_command") : await(phone->live, pid, output[0], err);
    close(output[0]);
    return code;
}

/* The lab's own command mounts a personalised image, which needs a ticket from Apple. The phone is named to it only
 * through the environment. */
static int mount_command_run(const struct phone *phone, struct error *err)
{
    int lifeline[2];

    if (pipe2(lifeline, O_CLOEXEC) < 0)
        return error_from_errno(err, "preparing mount_command");
    int code = run_on_lifeline(phone, lifeline[0], err);
    if (write(lifeline[1], "\n", 1) < 0 && code == 0)
        code = error_from_errno(err, "releasing mount_command");
    close(lifeline[0]);
    close(lifeline[1]);
    return code;
}

/* Only the phone can tell whether the command has worked. If not, the reason is in the command's last words. */
static int mount_by_command(struct phone *phone, struct stream *mounter, struct error *err)
{
    struct error problem;
    bool is_mounted = false;

    stream_close(mounter); /* The command needs the service for itself. */
    const int code = mount_command_run(phone, err);
    if (phone->live->stopping)
        return code;
    if (lockdown_open_service(phone, MOUNTER_SERVICE, TLS_STAYS_ON, mounter, &problem) < 0 ||
        ask_if_mounted(phone, mounter, &is_mounted, &problem) < 0)
        return code < 0 ? code : error_set(err, -EIO, "%s", problem.message);
    return is_mounted ? 0 : -EIO;
}

static int try_mounting(struct phone *phone, struct stream *mounter, struct mounting *mounting, struct error *err)
{
    const int code =
        is_personalised(phone) ? mount_by_command(phone, mounter, err) : mount_own_image(phone, mounter, err);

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
