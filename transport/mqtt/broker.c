#include "transport/mqtt/broker.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#include "base/encoding.h"
#include "base/text.h"

static size_t host_size(const char *text)
{
    size_t size = 0;

    if (text[0] == '[') {
        size = strspn(text + 1, "0123456789abcdefABCDEF:.");
        return size > 0 && text[size + 1] == ']' ? size + 2 : 0;
    }
    while (isalnum((unsigned char)text[size]) || (text[size] && strchr("._-", text[size])))
        size++;
    return size;
}

int broker_url_parse(const char *text, struct broker_url *url, struct error *err)
{
    struct bytes rest = bytes_of_text(text);
    struct broker_url parsed = {.is_tls = bytes_take_prefix(&rest, "mqtts://")};
    int64_t port = parsed.is_tls ? 8883 : 1883;
    struct bytes host;

    if (strchr(text, '@'))
        return error_set(err, -EINVAL, "a broker's URL cannot hold a user name or password");
    if (!parsed.is_tls && !bytes_take_prefix(&rest, "mqtt://"))
        return error_set(err, -EINVAL, "the value is not a broker's URL, such as mqtt://host:1883 or mqtts://host");
    if (!bytes_take(&rest, host_size((const char *)rest.data), &host) || host.size == 0 ||
        !text_clean(parsed.host, sizeof parsed.host, host))
        return error_set(err, -EINVAL, "the URL has no valid host");
    if (bytes_take_prefix(&rest, ":") && (!bytes_take_integer(&rest, &port) || port < 1 || port > UINT16_MAX))
        return error_set(err, -EINVAL, "the URL's port is not a number from 1 to 65535");
    if (rest.size > 0 && !bytes_is(rest, "/"))
        return error_set(err, -EINVAL, "the URL has text after its host and port");
    parsed.port = (unsigned)port;
    *url = parsed;
    return 0;
}

bool broker_is_local(const char *url)
{
    return bytes_starts_with(bytes_of_text(url), LOCAL_SCHEME "/");
}

bool broker_url_is_loopback(const struct broker_url *url)
{
    char bare[BROKER_HOST_MAX];
    struct in6_addr v6;
    struct in_addr v4;

    if (url->host[0] == '[') {
        text_clean(bare, sizeof bare, bytes_of(url->host + 1, strlen(url->host) - 2));
        return inet_pton(AF_INET6, bare, &v6) == 1 && IN6_IS_ADDR_LOOPBACK(&v6);
    }
    if (inet_pton(AF_INET, url->host, &v4) == 1)
        return ntohl(v4.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return strcasecmp(url->host, "localhost") == 0;
}

#define FILES_OF(access)                                                                                               \
    {                                                                                                                  \
        (access)->ca_file, (access)->cert_file, (access)->key_file, (access)->password_file                            \
    }

static int check_url(const char *value, struct error *err)
{
    struct broker_url url;

    return broker_is_local(value) || strcmp(value, BROKER_OFF) == 0 ? 0 : broker_url_parse(value, &url, err);
}

#define FIELD(field) SETTING_FIELD(struct broker_settings, field)
static const struct setting rows[] = {
    {"url", SETTING_TEXT, FIELD(url), .fallback = "mqtt://localhost:1883", .check = check_url, .flags = SETTING_LOCAL,
     .help =
         "The MQTT broker: mqtts://HOST:PORT for TLS, or mqtt://HOST:PORT. With off, jankd prints the feed itself."},
    {"ca_file", SETTING_TEXT, FIELD(access.ca_file), .flags = SETTING_LOCAL,
     .help = "The authorities, in PEM, that may vouch for the broker. If not set, the system's."},
    {"cert_file", SETTING_TEXT, FIELD(access.cert_file), .flags = SETTING_LOCAL,
     .help = "The client certificate, in PEM, followed by any intermediate ones."},
    {"key_file", SETTING_TEXT, FIELD(access.key_file), .flags = SETTING_LOCAL,
     .help = "Its key, without a passphrase. If not set, it is in cert_file."},
    {"username", SETTING_TEXT, FIELD(access.username), .flags = SETTING_LOCAL | SETTING_PRIVATE,
     .help = "The user name at the broker."},
    {"password_file", SETTING_TEXT, FIELD(access.password_file), .flags = SETTING_LOCAL,
     .help = "A file whose one line is that user's password."},
    {"allow_plain", SETTING_SWITCH, FIELD(access.allow_plain), .fallback = "off", .flags = SETTING_LOCAL,
     .help = "Whether mqtt:// may reach beyond this host, where anyone on the network can read and forge it."},
};
const struct setting_table broker_keys = {rows, ARRAY_LENGTH(rows), sizeof(struct broker_settings)};

int broker_settings_check(const struct broker_settings *settings, struct error *err)
{
    const struct broker_access *access = &settings->access;
    struct broker_url url = {0};

    if (broker_is_local(settings->url))
        return 0;
    if (broker_url_parse(settings->url, &url, err) < 0)
        return -EINVAL;
    if (!url.is_tls && (access->ca_file[0] || access->cert_file[0] || access->key_file[0]))
        return error_set(err, -EINVAL, "certificates are set, but %s would not use them; write mqtts://",
                         settings->url);
    if (!url.is_tls && !access->allow_plain && !broker_url_is_loopback(&url))
        return error_set(err, -EINVAL,
                         "%s is plain MQTT beyond this host; use mqtts://, or set allow_plain = on under [broker]",
                         settings->url);
    if (access->key_file[0] && !access->cert_file[0])
        return error_set(err, -EINVAL, "key_file is set without cert_file");
    if (access->password_file[0] && !access->username[0])
        return error_set(err, -EINVAL, "password_file is set without username");
    return 0;
}

static int put_under(char path[BROKER_PATH_MAX], struct bytes folder, const char *name, struct error *err)
{
    char joined[BROKER_PATH_MAX];
    const int size = snprintf(joined, sizeof joined, "%.*s/%s", (int)folder.size, (const char *)folder.data, name);

    if (size < 0 || (size_t)size >= sizeof joined)
        return error_set(err, -ENAMETOOLONG, "the path of %.200s is over %zu bytes", name, sizeof joined - 1);
    memcpy(path, joined, (size_t)size + 1);
    return 0;
}

static bool is_credential(const char *path)
{
    return bytes_starts_with(bytes_of_text(path), CREDENTIAL_PREFIX);
}

int broker_access_place(struct broker_access *access, const char *config_path, struct error *err)
{
    char *const files[] = FILES_OF(access);
    const char *last_slash = strrchr(config_path, '/');

    for (size_t i = 0; last_slash && i < ARRAY_LENGTH(files); i++) {
        if (files[i][0] && files[i][0] != '/' && !is_credential(files[i]) &&
            put_under(files[i], bytes_of(config_path, (size_t)(last_slash - config_path)), files[i], err) < 0)
            return -ENAMETOOLONG;
    }
    return 0;
}

int broker_access_find_credentials(struct broker_access *access, struct error *err)
{
    char *const files[] = FILES_OF(access);
    const char *folder = getenv("CREDENTIALS_DIRECTORY");

    for (size_t i = 0; i < ARRAY_LENGTH(files); i++) {
        if (!is_credential(files[i]))
            continue;
        if (!folder || !folder[0])
            return error_set(err, -ENOKEY, "%s is there only in a systemd service with LoadCredential=", files[i]);
        if (put_under(files[i], bytes_of_text(folder), files[i] + strlen(CREDENTIAL_PREFIX), err) < 0)
            return -ENAMETOOLONG;
    }
    return 0;
}

void broker_access_leave_out_credentials(struct broker_access *access)
{
    char *const files[] = FILES_OF(access);

    for (size_t i = 0; i < ARRAY_LENGTH(files); i++) {
        if (is_credential(files[i]))
            files[i][0] = '\0';
    }
}

static int take_password(struct bytes content, char password[BROKER_PASSWORD_MAX])
{
    size_t size = encoding_convert(encoding_of(content), &content, (uint8_t *)password, BROKER_PASSWORD_MAX - 1);

    while (size > 0 && (password[size - 1] == '\n' || password[size - 1] == '\r'))
        size--;
    password[size] = '\0';
    return size == 0 || content.size > 0 || strcspn(password, "\n") != size ? -EINVAL : 0;
}

int broker_password_read(const char *path, char password[BROKER_PASSWORD_MAX], struct error *err)
{
    char content[BROKER_PASSWORD_MAX];
    const int fd = open(path, O_RDONLY | O_CLOEXEC);
    const ssize_t size = fd < 0 ? -1 : read(fd, content, sizeof content);
    int result = 0;

    if (size < 0)
        result = error_from_errno(err, "password_file %s", path);
    else if ((size_t)size == sizeof content || take_password(bytes_of(content, (size_t)size), password) < 0)
        result = error_set(err, -EINVAL, "password_file %s must hold one line of UTF-8 text, of under %d bytes", path,
                           BROKER_PASSWORD_MAX);
    explicit_bzero(content, sizeof content);
    if (fd >= 0)
        close(fd);
    return result;
}
