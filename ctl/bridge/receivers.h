/* Where alerts go: Alertmanagers, webhooks and Slack, from the command line and from a file. */
#pragma once
#include "base/error.h"
#include "model/alert.h"
#include "model/bounds.h"

enum { RECEIVER_NAME_MAX = 64, RECEIVER_TEXT_MAX = 1024 };

enum receiver_format { FORMAT_ALERTMANAGER, FORMAT_WEBHOOK, FORMAT_SLACK, FORMAT_COUNT };
enum alert_kind { KIND_ALL, KIND_JANK, KIND_PHONE, KIND_INFRASTRUCTURE };

/* Empty text is unset. The URL and the authorization are secrets, and are never shown. */
struct receiver {
    char name[RECEIVER_NAME_MAX]; /* Its queue is kept under this name. */
    enum receiver_format format;
    char url[RECEIVER_TEXT_MAX];
    char authorization[RECEIVER_TEXT_MAX];
    char proxy[RECEIVER_TEXT_MAX];
    char ca_file[RECEIVER_TEXT_MAX];
    enum alert_kind kind;
    char apps[RECEIVER_TEXT_MAX];
};

struct receivers {
    size_t count;
    struct receiver all[RECEIVERS_MAX];
};

/* Named "slack", then "slack-2", and so on. */
MUST_CHECK int receivers_add(struct receivers *receivers, enum receiver_format format, const char *url,
                             struct error *err);

/* Sections [alertmanager:NAME], [webhook:NAME] and [slack:NAME]. */
MUST_CHECK int receivers_read_file(struct receivers *receivers, const char *path, struct error *err);

bool receiver_wants(const struct receiver *receiver, const struct alert *alert);

/* "jank", "phone" or "infrastructure" */
const char *alert_kind_name(enum alert_rule rule);
