/* The deaths, hangs and freezes of the apps that are or were in front, and the all-clear.
 *
 * A notification, a sample or the process list shows that an app died, and a report on the phone soon tells how. The
 * phone reports every crash and every kill of its own, so a death without one was asked for. Instruments could give the
 * exit status at once, but it takes assertions on a process that it observes, which change how the system treats it. */
#pragma once
#include "base/buffer.h"
#include "base/table.h"
#include "capture/ios/decode/screen_timeline.h"

/* What a report or a signpost says of one process. */
struct finding {
    enum incident_kind kind; /* INCIDENT_DIED if it leaves that open. */
    int32_t pid;             /* 0 if unknown. */
    bool was_in_front;
    int64_t wall_ns;         /* On the phone's wall clock, or UNKNOWN. */
    int64_t waited_ns;       /* How long it had not responded by then, or UNKNOWN. */
    char name[APP_NAME_MAX]; /* Empty if it may be about any process. */
    char reason[INCIDENT_REASON_MAX];
};

enum { APP_VERSION_MAX = 64 };

/* The numbers are part of the recording format. */
enum look_outcome { LOOK_FAILED, LOOK_DONE };

/* What the health of the apps needs from a live capture. */
struct health_needs {
    bool awaits_report;
    const char *unreported_app;   /* If the next look is the last for this app's death; else NULL. */
    const struct front *stranger; /* The app in front, until health_take_app() has described it; else NULL. */
};

struct app_health {
    struct event_sink sink;
    const struct timeline *timeline;
    struct foreground *foreground;
    struct table *processes;
    struct table *recapped; /* Descriptions of apps that were last in front before a replay began. */

    bool has_looked;    /* From then on there is an all-clear. */
    bool sees_reports;  /* A look has worked, so later reports can be told from earlier ones. */
    int64_t asked_ns;   /* When the process list was last asked for. */
    int64_t alive_ns;   /* When every process that is not known dead was last seen. */
    int64_t sampled_ns; /* Of the latest system sample, or when they were asked for. */
    int64_t drawn_ns;
    int64_t clear_ns;
    bool has_told_game;

    /* The unbroken presenting of a game in front. */
    struct presenting {
        int32_t pid; /* 0 for none. */
        uint64_t frames;
        int64_t first_ns;
        int64_t last_ns;
        int64_t left_ns; /* INT64_MAX while it is in front. */
        bool is_frozen;
        char app[APP_NAME_MAX];
    } game;
};

MUST_CHECK bool health_init(struct app_health *health, const struct timeline *timeline, struct foreground *foreground,
                            struct event_sink sink);
void health_done(struct app_health *health);

/* For the timeline, whose events it reads and passes on. */
struct event_sink health_sink(struct app_health *health);

/* These three stand in for the foreground's own. */
void health_notice(struct app_health *health, const struct cue *cue);
void health_list_asked(struct app_health *health);
void health_take_list(struct app_health *health, const struct value *processes);

/* A system sample, after the processes that it calls dead. */
void health_take_absence(struct app_health *health, int32_t pid);
void health_take_sample(struct app_health *health, int64_t time_ns);

void health_take_hang(struct app_health *health, const struct finding *hang, int64_t end_ns);

/* Each takes the content of a chunk, which the two writers make. */
void health_take_report(struct app_health *health, struct bytes content);
void health_take_look(struct app_health *health, struct bytes content);
void health_take_app(struct app_health *health, struct bytes content);
void health_write_report(struct buffer *out, const struct finding *finding);
void health_write_app(struct buffer *out, int32_t pid, bool is_game, const char *bundle_id, const char *version);

struct health_needs health_needs(const struct app_health *health);

/* For the hang tracer's words, such as "Completed Runloop Hang". INCIDENT_NONE for a wait that the system excuses. */
enum incident_kind hang_kind_named(struct bytes type);
