/* jankd run --check: tries all that starting needs, as the user who would start, and changes nothing. */
#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/commands/agent_commands.h"
#include "agent/supervisor/phone_finding.h"
#include "agent/supervisor/state_dir.h"
#include "agent/supervisor/worker_process.h"
#include "base/log.h"
#include "transport/mqtt/tls_check.h"

#define SERVICE_USER "jankd"

/* systemd makes the service's folder, for the service's user, at the first start. */
static bool is_left_to_systemd(const char *state_dir)
{
    return strcmp(state_dir, SERVICE_STATE_DIR) == 0 && access(state_dir, F_OK) < 0;
}

/* Root can read any file, which says nothing about the service. NULL to stay who we are. */
static const struct passwd *user_to_become(const char *state_dir)
{
    struct stat folder;

    if (geteuid() != 0)
        return NULL;
    if (is_left_to_systemd(state_dir))
        return getpwnam(SERVICE_USER);
    return stat(state_dir, &folder) == 0 && folder.st_uid != 0 ? getpwuid(folder.st_uid) : NULL;
}

static int become(const struct passwd *user, struct error *err)
{
    if (initgroups(user->pw_name, user->pw_gid) < 0 || setgid(user->pw_gid) < 0 || setuid(user->pw_uid) < 0)
        return error_from_errno(err, "changing user");
    return 0;
}

static int check_state_dir(const char *state_dir, struct error *err)
{
    const int result = is_left_to_systemd(state_dir) ? 0 : state_dir_peek(state_dir, err);

    if (result != -EBADMSG)
        return result < 0 ? error_wrap(err, -EINVAL, "[agent] state_dir") : 0;
    log_warning("%s; jankd will set it aside, and begin another", err->message);
    return 0;
}

static int check_platform(const struct platform *platform, const struct config *config, struct error *err)
{
    struct discovery discovery;
    char program[PATH_MAX];
    int result = discovery_open(&discovery, NULL, platform->finder, config, (struct phone_listener){0}, err);

    if (result >= 0 && discovery.finder)
        result = process_find_program(platform->worker, program, err);
    discovery_close(&discovery);
    return result < 0 ? error_wrap(err, result, "%s", platform->name) : 0;
}

/* -ENOKEY if all is well but for credentials that only the service is given. */
static int check_broker_files(struct broker_access access, struct error *err)
{
    const int found = broker_access_find_credentials(&access, err);
    const struct error why = *err;

    if (found < 0 && found != -ENOKEY)
        return found;
    broker_access_leave_out_credentials(&access);
    const int result = found == 0 ? tls_check_access(&access, err) : tls_check_each_file(&access, err);
    return result < 0 || found == 0 ? result : error_set(err, found, "%s, so it was not checked", why.message);
}

static int check_all(const char *config_path, struct error *err)
{
    struct config *config = NULL;
    int result = config_load(config_path, &config, err);

    if (result == 0)
        result = check_state_dir(config->agent.state_dir, err);
    for (size_t i = 0; result == 0 && i < PLATFORM_COUNT; i++)
        result = check_platform(&platforms[i], config, err);
    if (result == 0)
        result = check_broker_files(config->broker.access, err);
    config_free(config);
    return result;
}

int start_check(const struct config *config, const char *config_path)
{
    const struct passwd *user = user_to_become(config->agent.state_dir);
    struct error err = {""};
    int result = user ? become(user, &err) : 0;

    if (result == 0)
        result = check_all(config_path, &err);
    if (result == 0)
        return EXIT_DONE;
    log_error("%s%s%s%s", user ? "as user " : "", user ? user->pw_name : "", user ? ": " : "", err.message);
    return result == -ENOKEY ? EXIT_INCONCLUSIVE : EXIT_FAILED;
}
