/* The [broker] section, which jankd and jankctl share: where the broker is, and how to prove who is who. */
#pragma once
#include "base/bytes.h"
#include "base/error.h"
#include "base/setting.h"

enum { BROKER_HOST_MAX = 256 };

struct broker_url {
    bool is_tls;
    char host[BROKER_HOST_MAX]; /* An IPv6 address keeps its brackets. */
    unsigned port;
};

/* "mqtt://HOST[:PORT]" (1883) or "mqtts://HOST[:PORT]" (8883). */
MUST_CHECK int broker_url_parse(const char *text, struct broker_url *url, struct error *err);

/* "unix:/path" is no broker, but the socket of a jankd on this host that has none. */
#define LOCAL_SCHEME "unix:"
#define BROKER_OFF "off"
bool broker_is_local(const char *url);

/* Judged by its text alone: localhost, 127.0.0.0/8 or ::1. */
bool broker_url_is_loopback(const struct broker_url *url);

enum { BROKER_URL_MAX = 320, BROKER_PATH_MAX = 1024, BROKER_USERNAME_MAX = 128, BROKER_PASSWORD_MAX = 4096 };

/* A file may be named so, to be found among systemd's credentials. */
#define CREDENTIAL_PREFIX "credential:"

/* Empty text is not set. It holds no secret, only where secrets are. */
struct broker_access {
    char ca_file[BROKER_PATH_MAX];
    char cert_file[BROKER_PATH_MAX];
    char key_file[BROKER_PATH_MAX];
    char username[BROKER_USERNAME_MAX];
    char password_file[BROKER_PATH_MAX];
    bool allow_plain;
};

struct broker_settings {
    char url[BROKER_URL_MAX];
    struct broker_access access;
};

extern const struct setting_table broker_keys;

/* What to say to a `password` key, without repeating its value. */
#define BROKER_NO_PASSWORD_KEY "a password cannot stand here; put it in a file of its own, and set password_file"

/* Whether the keys fit together, and allow this URL. Touches neither files nor the network. */
MUST_CHECK int broker_settings_check(const struct broker_settings *settings, struct error *err);

/* Makes relative paths start at the folder of `config_path`. */
MUST_CHECK int broker_access_place(struct broker_access *access, const char *config_path, struct error *err);

/* Turns the names of credentials into paths. -ENOKEY outside a service that has credentials. */
MUST_CHECK int broker_access_find_credentials(struct broker_access *access, struct error *err);

/* Keeps only the files that are no credentials. */
void broker_access_leave_out_credentials(struct broker_access *access);

/* The file's one line, without its ending. */
MUST_CHECK int broker_password_read(const char *path, char password[BROKER_PASSWORD_MAX], struct error *err);

enum { MQTT_FILTERS_MAX = 8 };

/* What one client says when it connects. */
struct mqtt_settings {
    const char *url;
    const struct broker_access *access; /* NULL for none. */
    const char *client_id;
    const char *will_topic; /* NULL for no will. It is retained. */
    struct bytes will;
    const char *filters[MQTT_FILTERS_MAX]; /* Subscribed to in this order on each connect; the rest are NULL. */
    bool is_rack;                          /* On a local socket it listens, and stands in for the broker. */
    bool keeps_retain_flag;                /* `retained` is also set on a live message that was published so. */
    size_t packet_max;                     /* The broker keeps larger messages from us. */
    size_t queue_max;                      /* Bytes of messages that may wait for mqtt_next(). */
};
