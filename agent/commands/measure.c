/* jankd measure, and jankd devices. A phone is measured by an agent of its own, which has no broker and touches no
 * other phone. Its store is apart from the rack's, whose messages are the fleet's alone. */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <locale.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "agent/commands/agent_commands.h"
#include "agent/config/host_defaults.h"
#include "agent/supervisor/phone_finding.h"
#include "agent/supervisor/state_dir.h"
#include "agent/supervisor/supervisor.h"
#include "base/clock.h"
#include "base/durable.h"
#include "base/log.h"
#include "capture/android/live/android_settings.h"
#include "ctl/child.h"
#include "ctl/runs/run_phones.h"
#include "recording/segment_store.h"
#include "transport/mqtt/local_socket.h"
#include "transport/store/database.h"

enum { LOOK_AGAIN_MS = 200, FOLDERS_OPEN_MAX = 8 };

static struct {
    const char *config_path;
    struct config *config;
    struct phone_listing listings[PLATFORM_COUNT];
    int folder_fd; /* Locked while the phone is ours. */
    pid_t agent;
} desk;

static void note_trouble(struct error *trouble, const struct phone_problem *problem)
{
    const size_t used = strlen(trouble->message);

    if (problem->name[0])
        text_format(trouble->message + used, sizeof trouble->message - used, "; %s. %s", problem->reason, problem->fix);
}

/* Here ANDROID_SERIAL only stands in for --device, so it must not hide the phone that --device names. */
static int load_config(struct error *err)
{
    const char *given = getenv(ADB_SERIAL_VARIABLE);
    char serial[DEVICE_ID_MAX];

    text_copy(serial, sizeof serial, given);
    unsetenv(ADB_SERIAL_VARIABLE);
    const int code = config_load(config_choose_path(desk.config_path), &desk.config, err);
    if (serial[0])
        setenv(ADB_SERIAL_VARIABLE, serial, true);
    return code;
}

static int list_phones(struct phone_names *attached, struct error *err)
{
    struct error trouble = {""};
    int code = desk.config ? 0 : load_config(err);

    for (size_t platform = 0; platform < PLATFORM_COUNT && code == 0; platform++) {
        struct phone_listing *listing = &desk.listings[platform];

        if (discovery_list(platform, desk.config, listing))
            note_trouble(&trouble, &listing->problem);
        for (const struct listed_phone *phone = listing->phones; phone < listing->phones + listing->count && code == 0;
             phone++) {
            if (config_allows(desk.config, phone->found.serial, phone->id))
                code = phone_names_add(attached, phone->id, err);
        }
    }
    if (code == 0 && attached->count == 0)
        return error_set(err, -ENOENT, "no phone is attached%s",
                         trouble.message[0] ? trouble.message : "; plug one in, with USB debugging on");
    return code;
}

static int find_phone(const char *device, const struct listed_phone **found, struct error *err)
{
    static struct phone_names attached;
    const int code = list_phones(&attached, err);

    for (size_t platform = 0; platform < PLATFORM_COUNT && code == 0; platform++) {
        const struct phone_listing *listing = &desk.listings[platform];

        for (*found = listing->phones; *found < listing->phones + listing->count; ++*found) {
            if (strcmp((*found)->id, device) == 0 && config_allows(desk.config, (*found)->found.serial, device))
                return (int)platform;
        }
    }
    return code < 0
               ? code
               : error_set(err, -ENOENT, "there is no phone %s, only %s", device, phone_names_text(&attached).message);
}

/* The service's folder is left to the service, even by root. */
static int place_folder(const char *device, struct error *err)
{
    struct agent_settings *agent = &desk.config->agent;
    char parent[PATH_MAX];
    char name[DEVICE_ID_MAX];

    if (strcmp(agent->state_dir, SERVICE_STATE_DIR) != 0 && state_dir_find_nearest(agent->state_dir, parent, err) == 0)
        text_copy(parent, sizeof parent, agent->state_dir);
    else if (user_state_dir(parent, sizeof parent, err) < 0)
        return -ENOENT;
    device_folder_name(device, name);
    text_format(agent->state_dir, sizeof agent->state_dir, "%s/measure/%s", parent, name);
    desk.config->broker = (struct broker_settings){.url = ""};
    return local_socket_url(agent->state_dir, desk.config->broker.url, err);
}

static int adapt_config(const struct run_options *asked, struct error *err)
{
    char pattern[INI_LINE_MAX];

    serial_as_pattern(asked->options.device, pattern);
    if (config_set(desk.config, "agent", "allow", pattern, err) < 0 ||
        (!asked->files.folder && config_set(desk.config, "recording", "record", "off", err) < 0) ||
        (asked->profile && config_set(desk.config, "android", "profile", trace_profile_name(asked->profile), err) < 0))
        return -EINVAL;
    return place_folder(asked->options.device, err);
}

static int await_turn(const char *device, int64_t deadline_ns, struct error *err)
{
    const char *folder = desk.config->agent.state_dir;

    if (durable_make_folder(folder) < 0 || (desk.folder_fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) < 0)
        return error_from_errno(err, "making %s", folder);
    for (bool has_said = false; flock(desk.folder_fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK; has_said = true) {
        if (clock_mono_ns() >= deadline_ns)
            return error_set(err, -EBUSY, "another jankd measure has %s; a longer --wait waits for it", device);
        if (!has_said)
            log_info("waiting for the phone: another jankd measure has %s", device);
        poll(NULL, 0, LOOK_AGAIN_MS);
    }
    return 0;
}

static int remove_entry(const char *path, const struct stat *entry, int type, struct FTW *place)
{
    (void)entry, (void)type, (void)place;
    remove(path);
    return 0;
}

/* Only the runs' results stay. Nobody can ask for a session later, and an alert would outlive what it was about. */
static void clear_folder(void)
{
    static const char *const names[] = {RECORDINGS_FOLDER, RACK_STORE_FILE "-wal", RACK_STORE_FILE};
    char path[PATH_MAX];

    for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
        snprintf(path, sizeof path, "%s/%s", desk.config->agent.state_dir, names[i]);
        nftw(path, remove_entry, FOLDERS_OPEN_MAX, FTW_DEPTH | FTW_PHYS);
    }
}

/* A session of its own keeps Ctrl-C from it, as the run's last frames are yet to come then. */
static _Noreturn void become_agent(int ready_fd)
{
    const int log = openat(desk.folder_fd, "jankd.log", O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0640);
    struct error err;

    setsid();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    unsetenv("NOTIFY_SOCKET");
    dup2(log, STDOUT_FILENO);
    dup2(log, STDERR_FILENO);
    if (supervisor_run(desk.config, NULL, ready_fd, &err) == 0)
        _exit(EXIT_DONE);
    log_error("%s", err.message);
    (void)!write(ready_fd, err.message, strlen(err.message));
    _exit(EXIT_FAILED);
}

static int start_agent(struct error *err)
{
    char words[ERROR_MESSAGE_MAX] = "";
    int ready[2];

    clear_folder();
    if (pipe2(ready, O_CLOEXEC) < 0 || (desk.agent = fork()) < 0)
        return error_from_errno(err, "starting the agent");
    close(ready[desk.agent != 0]);
    if (desk.agent == 0)
        become_agent(ready[1]);

    const ssize_t size = TEMP_FAILURE_RETRY(read(ready[0], words, sizeof words - 1));
    close(ready[0]);
    if (size > 0 && !words[0])
        return 0;
    child_await(desk.agent);
    return error_set(err, -ECHILD, "%s", size > 0 ? words : "the agent ended as it started");
}

/* The command's own adb then reaches this phone, and it finds the jankctl that was built or installed with jankd. */
static void export_phone(const struct listed_phone *phone, bool is_android)
{
    struct android_settings android;
    char text[2 * PATH_MAX];
    char own[PATH_MAX] = "";
    const char *path = getenv("PATH");

    if (path && readlink("/proc/self/exe", own, sizeof own - 1) > 0 &&
        snprintf(text, sizeof text, "%s:%.*s", path, (int)(strrchr(own, '/') - own), own) < (int)sizeof text)
        setenv("PATH", text, true);
    if (!is_android)
        return;
    config_resolve(desk.config, platforms[0].finder->settings, (struct config_subject){0}, &android);
    const char *adb = android.adb;
    if (bytes_starts_with(bytes_of_text(adb), "UNIX:"))
        text_format(text, sizeof text, "localfilesystem:%s", strchr(adb, ':') + 1);
    else /* With a host, adb would not start a server that has gone. */
        text_format(text, sizeof text, "tcp:%s",
                    bytes_starts_with(bytes_of_text(adb), "127.0.0.1:") ? strchr(adb, ':') + 1 : adb);
    setenv("ADB_SERVER_SOCKET", text, true);
    setenv(ADB_SERIAL_VARIABLE, phone->found.serial, true);
}

static int open_desk(struct run_options *asked, int64_t deadline_ns, struct error *err)
{
    const struct listed_phone *phone = NULL;
    const int platform = find_phone(asked->options.device, &phone, err);
    int code = platform < 0 || !phone ? -ENOENT : adapt_config(asked, err);

    if (code < 0 || (code = await_turn(asked->options.device, deadline_ns, err)) < 0 || (code = start_agent(err)) < 0)
        return code;
    export_phone(phone, strcmp(platforms[platform].name, "android") == 0);
    text_copy(asked->options.broker, sizeof asked->options.broker, desk.config->broker.url);
    return 0;
}

static void close_desk(void)
{
    kill(desk.agent, SIGTERM);
    child_await(desk.agent);
    clear_folder();
    close(desk.folder_fd);
}

int measure_main(int argc, char **argv)
{
    const struct run_host host = {OPTIONS(CONFIG_OPTION(&desk.config_path)), list_phones, open_desk, close_desk};

    setlocale(LC_CTYPE, "C.UTF-8");
    return run_phones_main(argc, argv, &host);
}

int devices_main(int argc, char **argv)
{
    static struct phone_names attached;
    const struct command_syntax syntax = {
        .usage = "[--config FILE]",
        .about =
            "Prints the serial of each attached phone, and exits with 1 if there is none. jankd doctor tries them.",
        .options = OPTIONS(CONFIG_OPTION(&desk.config_path)),
    };
    struct error err;
    const int status = options_parse(argc, argv, &syntax);

    if (status != OPTIONS_PARSED)
        return status;
    const int code = list_phones(&attached, &err);
    for (size_t i = 0; i < attached.count; i++)
        puts(attached.names[i]);
    return command_finish(code, &err);
}
