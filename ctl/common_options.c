#include "ctl/common_options.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/ini.h"
#include "base/log.h"
#include "base/spelling.h"
#include "base/text.h"
#include "model/comparable.h"
#include "transport/mqtt/local_socket.h"

#define SYSTEM_CONFIG "/etc/jankd/jankctl.conf"

/* In the order of `broker_keys`. */
static const struct option_row broker_options[] = {
    {"broker", "URL", .help = "mqtt://HOST:PORT or mqtts://HOST:PORT"},
    {"ca-file", "FILE", .help = "the authority that vouches for the broker"},
    {"cert-file", "FILE", .help = "a client certificate"},
    {"key-file", "FILE", .help = "its key"},
    {"username", "NAME", .help = "the user at the broker"},
    {"password-file", "FILE", .help = "a file that holds that user's password"},
    {"allow-plain", NULL, .help = "let mqtt:// reach beyond this host"},
};

static int take_config_entry(void *settings, const struct ini_entry *entry, struct error *err)
{
    struct spelling spelling = {.typed = entry->key};

    if (strcmp(entry->section, "broker") != 0 || entry->name[0])
        return error_set(err, -EINVAL, "unknown section [%s]; the only one is [broker]", entry->section);
    if (!entry->key)
        return 0;
    const struct setting *row = settings_find(&broker_keys, entry->key);
    if (row)
        return setting_parse(row, entry->value, settings, err) < 0 ? error_wrap(err, -EINVAL, "%s", row->key) : 0;
    if (strcmp(entry->key, "password") == 0)
        return error_set(err, -EINVAL, BROKER_NO_PASSWORD_KEY);
    for (size_t i = 0; i < broker_keys.count; i++)
        spelling_offer(&spelling, broker_keys.rows[i].key);
    return error_set(err, -EINVAL, "unknown key '%s' in [broker]%s%s", entry->key,
                     spelling.best ? "; the nearest is " : "", spelling.best ? spelling.best : "");
}

static int read_config(const char *path, struct broker_settings *settings, struct error *err)
{
    const int result = ini_read_file(path, take_config_entry, settings, err);

    return result < 0 ? result : broker_access_place(&settings->access, path, err);
}

static int read_default_config(struct broker_settings *settings, struct error *err)
{
    const char *folder = getenv("XDG_CONFIG_HOME");
    const char *home = getenv("HOME");
    char path[PATH_MAX] = "";

    if (folder && folder[0])
        snprintf(path, sizeof path, "%s/jankd/jankctl.conf", folder);
    else if (home && home[0])
        snprintf(path, sizeof path, "%s/.config/jankd/jankctl.conf", home);
    int result = path[0] ? read_config(path, settings, err) : -ENOENT;
    if (result == -ENOENT || result == -ENOTDIR)
        result = read_config(SYSTEM_CONFIG, settings, err);
    return result == -ENOENT ? 0 : result;
}

/* JANKD_CA_FILE for ca_file, and so on; but JANKD_BROKER for the URL. */
static int take_given(const struct access_options *given, size_t index, struct broker_settings *settings,
                      struct error *err)
{
    const struct setting *row = &broker_keys.rows[index];
    char variable[64];

    if (given->values[index] && setting_parse(row, given->values[index], settings, err) < 0)
        return error_wrap(err, -EINVAL, "--%s", broker_options[index].name);
    if (given->values[index])
        return 0;
    text_format(variable, sizeof variable, "JANKD_%s", index == 0 ? "broker" : row->key);
    for (char *letter = variable; *letter; letter++)
        *letter = (char)toupper((unsigned char)*letter);
    const char *value = getenv(variable);
    if (value && value[0] && setting_parse(row, value, settings, err) < 0)
        return error_wrap(err, -EINVAL, "%s", variable);
    return 0;
}

static bool is_same_broker(const char *one, const char *other)
{
    struct broker_url a;
    struct broker_url b;
    struct error ignored;

    return broker_url_parse(one, &a, &ignored) == 0 && broker_url_parse(other, &b, &ignored) == 0 &&
           a.is_tls == b.is_tls && a.port == b.port && strcasecmp(a.host, b.host) == 0;
}

/* A `jankd run` of this user that has no broker. */
static bool find_own_agent(char url[BROKER_URL_MAX])
{
    char folder[PATH_MAX];
    struct error ignored;

    return user_state_dir(folder, sizeof folder, &ignored) == 0 && local_socket_url(folder, url, &ignored) == 0 &&
           access(url + strlen(LOCAL_SCHEME), W_OK) == 0;
}

int access_find(const struct access_options *given, struct broker_settings *found, struct error *err)
{
    struct broker_settings file = {.url = ""};

    *found = file;
    if (take_given(given, 0, found, err) < 0)
        return -EINVAL;
    const int result = given->config ? read_config(given->config, &file, err) : read_default_config(&file, err);
    if (result < 0 && !(result == -EACCES && found->url[0] && !given->config))
        return result;
    if (!found->url[0])
        *found = file;
    else if (!file.url[0] || is_same_broker(file.url, found->url))
        found->access = file.access;
    if (!found->url[0] && (given->config || !find_own_agent(found->url)))
        return error_set(err, -EDESTADDRREQ,
                         "no broker is named: use --broker mqtt://HOST:PORT, set JANKD_BROKER, or put 'url = ...' "
                         "under [broker] in %s",
                         given->config ? given->config : "~/.config/jankd/jankctl.conf");
    for (size_t i = 1; i < broker_keys.count; i++) {
        if (take_given(given, i, found, err) < 0)
            return -EINVAL;
    }
    return broker_settings_check(found, err);
}

int serial_check(const char *serial, struct error *err)
{
    if (!topic_leaf_is_valid(serial))
        return error_set(err, -EINVAL, "a serial is 1 to %d bytes of plain text", DEVICE_ID_MAX - 1);
    return 0;
}

int command_line_parse(int argc, char **argv, const struct command_syntax *own, struct options *options,
                       struct access_options *given)
{
    struct command_syntax syntax = *own;
    enum { FIRST_KEY = 3 };
    struct option_row common[FIRST_KEY + ARRAY_LENGTH(broker_options) + 1] = {
        {"json", NULL, "print any result as JSON, one object a line", .flag = &options->json},
        {"config", "FILE", "in place of ~/.config/jankd/jankctl.conf or " SYSTEM_CONFIG, .text = &given->config},
        {.help = "Each of the following can also come from a variable, such as JANKD_BROKER or JANKD_CA_FILE, or else "
                 "from [broker] in the config file."},
    };

    for (size_t i = 0; i < ARRAY_LENGTH(broker_options); i++) {
        common[FIRST_KEY + i] = broker_options[i];
        common[FIRST_KEY + i].text = &given->values[i];
    }
    syntax.common = common;
    *options = (struct options){.json = false};
    return options_parse(argc, argv, &syntax);
}

int command_line_read_offline(int argc, char **argv, const struct command_syntax *syntax, struct options *options)
{
    return command_line_parse(argc, argv, syntax, options, &(struct access_options){.config = NULL});
}

int options_find_broker(struct options *options, const struct access_options *given, struct error *err)
{
    struct broker_settings broker;
    const int code = access_find(given, &broker, err);

    text_copy(options->broker, sizeof options->broker, broker.url);
    options->access = broker.access;
    return code;
}

int command_line_read(int argc, char **argv, const struct command_syntax *syntax, struct options *options)
{
    struct access_options given = {.config = NULL};
    struct error err;
    const int status = command_line_parse(argc, argv, syntax, options, &given);

    if (status != OPTIONS_PARSED || options_find_broker(options, &given, &err) == 0)
        return status;
    log_error("%s", err.message);
    return EXIT_USAGE;
}

int command_finish(int result, const struct error *err)
{
    if (result < 0)
        log_error("%s", err->message);
    else if ((fflush(stdout) == 0 && !ferror(stdout)) || errno == EPIPE || errno == EINTR)
        return EXIT_DONE;
    else
        log_error("cannot write the output: %s", strerror(errno));
    return EXIT_FAILED;
}

int take_ignored_condition(void *ignored, const char *name, struct error *err)
{
    const char **names = ignored;

    for (size_t i = 0; i < CONDITIONS_MAX; i++) {
        if (!names[i]) {
            names[i] = name;
            return 0;
        }
    }
    return error_set(err, -E2BIG, "at most %d conditions can be ignored", CONDITIONS_MAX);
}
