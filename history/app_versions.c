#include "history/app_versions.h"

#include <math.h>

#include "base/student.h"
#include "base/text.h"
#include "model/result.h"

/* Each summary in which a screen drew enough is one sample of its rate: microseconds lost for each frame. */
enum { SAMPLE_FRAMES_MIN = 60, SAMPLES_MIN = 12, RATE_MAX = 100000 };

/* Summaries that follow each other are alike, so the test is strict, and the change must be large as well. */
static const double risk = 0.001;
static const double clear_factor = 1.5;
static const double some_factor = 1.25;
static const double least_rise = 100;

static bool was_hot(const struct summary *summary)
{
    for (const struct gauge_sample *each = summary->samples; each < summary->samples + summary->sample_count; each++) {
        const char *gauge = summary->gauges[each->gauge];

        if (is_throttling_heat(strcmp(gauge, GAUGE_THERMAL_STATUS) == 0 ? each->value : NAN,
                               strcmp(gauge, GAUGE_BATTERY_CELSIUS) == 0 ? each->value : NAN))
            return true;
    }
    return false;
}

void app_versions_add(struct database *database, const char *device, const struct device_state *phone,
                      const struct summary *summary)
{
    const char *os_build = phone ? device_state_fact(phone, FACT_OS_BUILD) : NULL;
    char conditions[FACT_VALUE_MAX];

    if (was_hot(summary))
        return;
    text_format(conditions, sizeof conditions, "%s %u", os_build ? os_build : "", (unsigned)summary->source);
    for (const struct app_summary *app = summary->apps; app < summary->apps + summary->app_count; app++) {
        for (const struct screen_sum *screen = app->screens; screen < app->screens + app->screen_count; screen++) {
            if (!app->version[0] || screen->judged < SAMPLE_FRAMES_MIN)
                continue;
            const int64_t rate = (int64_t)fmin((double)screen->lost_ns / 1000 / (double)screen->judged, RATE_MAX);
            database_run(
                database,
                "INSERT INTO versions VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?6, 1, ?7, ?7 * ?7) ON CONFLICT DO UPDATE"
                " SET last_ms = max(last_ms, ?6), count = count + 1, sum = sum + ?7, squares = squares + ?7 * ?7",
                "tttttii", device, app->name, screen->name, conditions, app->version,
                max_i64(summary->wall_ns, 0) / NS_PER_MS, rate);
        }
    }
}

static struct sample sample_at(sqlite3_stmt *row, int column)
{
    const int64_t count = max_i64(sqlite3_column_int64(row, column), 1);
    const double mean = sqlite3_column_double(row, column + 1) / (double)count;

    return (struct sample){(size_t)min_i64(count, INT32_MAX), mean,
                           fmax(sqlite3_column_double(row, column + 2) - (double)count * mean * mean, 0)};
}

static enum worsening worsening_of(const struct sample *before, const struct sample *after)
{
    const double rise = after->mean - before->mean;

    if (after->count < SAMPLES_MIN || after->mean < before->mean * some_factor || rise < least_rise / 2)
        return WORSENING_NONE;
    const bool is_clear = after->mean >= before->mean * clear_factor && rise >= least_rise &&
                          welch_interval(before, after, risk, 1).low > before->mean * (some_factor - 1);
    return is_clear ? WORSENING_CLEAR : WORSENING_SOME;
}

struct version_change app_versions_judge(struct database *database, const char *device, int64_t now_ms)
{
    struct version_change change = {.worsening = WORSENING_NONE};

    for (sqlite3_stmt *row = database_run(
             database,
             "SELECT new.app, new.screen, new.version, old.version, new.count, new.sum, new.squares, old.count, "
             "old.sum,"
             " old.squares FROM versions AS new JOIN versions AS old USING (device, app, screen, conditions)"
             " WHERE device = ?1 AND new.last_ms > ?2"
             " AND new.version = (SELECT version FROM versions WHERE device = ?1 AND app = new.app ORDER BY last_ms "
             "DESC)"
             " AND old.first_ms = (SELECT max(first_ms) FROM versions WHERE device = ?1 AND app = new.app"
             "  AND screen = new.screen AND conditions = new.conditions AND first_ms < new.first_ms AND count >= ?3)"
             " ORDER BY new.first_ms DESC",
             "tii", device, now_ms - MS_PER_DAY, (int64_t)SAMPLES_MIN);
         row; row = database_next_row(database)) {
        const struct sample after = sample_at(row, 4);
        const struct sample before = sample_at(row, 7);
        const enum worsening worsening = worsening_of(&before, &after);

        if (worsening <= change.worsening)
            continue;
        change = (struct version_change){.worsening = worsening, .lost_ms = after.mean, .lost_ms_before = before.mean};
        text_clean(change.app, sizeof change.app, database_column(row, 0));
        text_clean(change.screen, sizeof change.screen, database_column(row, 1));
        text_clean(change.version, sizeof change.version, database_column(row, 2));
        text_clean(change.version_before, sizeof change.version_before, database_column(row, 3));
    }
    return change;
}
