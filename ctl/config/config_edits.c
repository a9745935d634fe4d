#include "ctl/config/config_edits.h"

#include <errno.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/log.h"
#include "base/units.h"
#include "output/text_table.h"

enum { AUTHOR_MAX = 128 };

static void name_author(char author[AUTHOR_MAX])
{
    const struct passwd *account = getpwuid(getuid());
    const char *user = getenv("SUDO_USER");
    char host[AUTHOR_MAX] = "";

    gethostname(host, sizeof host - 1);
    text_format(author, AUTHOR_MAX, "%s@%s", user ? user : account ? account->pw_name : "?", host);
}

static Jankd__V1__Edit *make_edit(const struct config_job *job, const Jankd__V1__Config *current, struct arena *arena)
{
    Jankd__V1__Edit *edit = arena_message(arena, &jankd__v1__edit__descriptor);

    PUT(edit, version, current->version + 1);
    PUT_MS(edit, time_ms, clock_wall_ns());
    PUT_IF(edit, undoes, job->undoes > 0, job->undoes);
    edit->author = arena_array(arena, AUTHOR_MAX, 1);
    name_author(edit->author);
    LIST_RESERVE(arena, edit, keys, job->key_count);
    for (const Jankd__V1__Setting *key = job->keys; key < job->keys + job->key_count; key++) {
        const Jankd__V1__Setting *old = config_find_key(current->settings, current->n_settings, key);

        if (old ? key->value && is_same_text(old->value, key->value) : !key->value)
            continue;
        Jankd__V1__EditedKey *edited = LIST_ADD(arena, edit, keys, jankd__v1__edited_key__descriptor);
        edited->setting = (Jankd__V1__Setting *)key;
        edited->before = old ? old->value : NULL;
    }
    return edit;
}

const Jankd__V1__Edit *config_edits_add(const struct config_job *job, const Jankd__V1__Config *current,
                                        Jankd__V1__Config *next, struct arena *arena)
{
    const size_t bytes_max =
        min_size(protobuf_c_message_get_packed_size(&next->base) + CONFIG_EDITS_BYTES_MAX, CONFIG_BYTES_MAX);
    const size_t kept = min_size(current->n_edits, CONFIG_EDITS_BYTES_MAX / 16);
    Jankd__V1__Edit *edit = make_edit(job, current, arena);

    LIST_RESERVE(arena, next, edits, kept + 1);
    for (; next->n_edits < kept; next->n_edits++)
        next->edits[next->n_edits] = current->edits[current->n_edits - kept + next->n_edits];
    if (edit->n_keys > 0)
        next->edits[next->n_edits++] = edit;
    for (; next->n_edits > 0 && protobuf_c_message_get_packed_size(&next->base) > bytes_max; next->n_edits--)
        next->edits++;
    if (edit->n_keys > 0 && next->n_edits == 0)
        log_warning("the config has no room for its history, so this change cannot be undone");
    return edit;
}

const Jankd__V1__EditedKey *config_edit_find(const Jankd__V1__Edit *edit, const Jankd__V1__Setting *key)
{
    for (size_t i = 0; i < edit->n_keys; i++) {
        if (edit->keys[i]->setting && config_is_same_key(edit->keys[i]->setting, key))
            return edit->keys[i];
    }
    return NULL;
}

struct clean_text config_edited_text(const Jankd__V1__EditedKey *edited)
{
    struct clean_text line;

    text_format(line.text, sizeof line.text, "%s: %s -> %s", config_key_text(edited->setting).text,
                edited->before ? edited->before : "(unset)",
                edited->setting->value ? edited->setting->value : "(unset)");
    return line;
}

/* With --device, only what is that phone's own. */
static bool is_wanted(const struct config_job *job, const Jankd__V1__EditedKey *edited)
{
    const Jankd__V1__Setting *setting = edited->setting;

    if (!setting || !setting->section || !setting->key)
        return false;
    if (job->options.device &&
        !(is_same_text(setting->section, "device") && is_same_text(setting->name, job->options.device)))
        return false;
    return job->key_count == 0 || config_job_names(job, setting);
}

static void print_json(const Jankd__V1__Edit *edit, const Jankd__V1__EditedKey *edited)
{
    struct json json = {.out = stdout};

    json_open_object(&json, NULL);
    json_count(&json, "version", edit->version);
    json_int64(&json, "wall_ns", GET_MS(edit, time_ms));
    json_name(&json, "author", config_clean(edit->author).text);
    json_text(&json, "key", config_key_text(edited->setting).text);
    json_text(&json, "before", edited->before ? config_clean(edited->before).text : NULL);
    json_text(&json, "after", edited->setting->value ? config_clean(edited->setting->value).text : NULL);
    json_int64(&json, "undoes", edit->has_undoes ? (int64_t)(edit->undoes & INT64_MAX) : UNKNOWN);
    json_close_object(&json);
    json_end_line(&json);
}

static void add_row(struct text_table *table, const Jankd__V1__Edit *edit, const Jankd__V1__EditedKey *edited)
{
    text_table_cell(table, TONE_PLAIN, "%" PRIu64, edit->version);
    text_table_cell(table, TONE_PLAIN, "%s", wall_text(GET_MS(edit, time_ms)).text);
    text_table_cell(table, TONE_PLAIN, "%s", config_clean(edit->author).text);
    text_table_cell(table, TONE_PLAIN, "%s", config_edited_text(edited).text);
    if (edit->has_undoes)
        text_table_cell(table, TONE_QUIET, "undoes %" PRIu64, edit->undoes);
    text_table_end_row(table);
}

int config_edits_show(const struct config_job *job)
{
    struct arena arena = {0};
    const Jankd__V1__Config *current = config_current(job, &arena);
    const uint64_t first_kept = current->n_edits > 0 ? current->edits[0]->version : current->version + 1;
    struct text_table table = {0};
    size_t shown = 0;

    for (size_t at = current->n_edits; at > 0; at--) {
        const Jankd__V1__Edit *edit = current->edits[at - 1];

        for (size_t i = 0; i < edit->n_keys; i++) {
            if (!is_wanted(job, edit->keys[i]))
                continue;
            if (shown++ == 0 && !job->options.json)
                text_table_open(&table, "VERSION WHEN WHO CHANGE");
            if (job->options.json)
                print_json(edit, edit->keys[i]);
            else
                add_row(&table, edit, edit->keys[i]);
        }
    }
    text_table_close(&table);
    if (first_kept > 1)
        log_info("what was changed before version %" PRIu64 " is not kept", first_kept);
    else if (shown == 0)
        log_info("no such change was made to the remote config of %s", job->target);
    arena_done(&arena);
    return command_finish(0, NULL);
}

static bool stands(const struct config_job *job, const Jankd__V1__Config *config, size_t index)
{
    const Jankd__V1__Edit *edit = config->edits[index];

    for (size_t later = index + 1; later < config->n_edits; later++) {
        if (config->edits[later]->undoes == edit->version)
            return false;
    }
    for (size_t i = 0; i < edit->n_keys; i++) {
        if (!is_wanted(job, edit->keys[i]))
            return false;
    }
    return !edit->has_undoes && edit->n_keys > 0 && edit->n_keys <= CHANGES_MAX;
}

/* The job keeps its own copy of the text, as it does of a command line's. */
static bool add_key(struct config_job *job, const Jankd__V1__EditedKey *edited)
{
    const char *const parts[] = {edited->setting->section, edited->setting->name, edited->setting->key, edited->before};
    Jankd__V1__Setting *key = &job->keys[job->key_count];
    char **const places[] = {&key->section, &key->name, &key->key, &key->value};
    size_t size = 1;

    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++)
        size += parts[i] ? strlen(parts[i]) + 1 : 0;
    char *room = job->words[job->key_count] = malloc(size);
    if (!room)
        return false;
    jankd__v1__setting__init(key);
    for (size_t i = 0; i < ARRAY_LENGTH(parts); i++) {
        *places[i] = parts[i] ? room : NULL;
        room = parts[i] ? stpcpy(room, parts[i]) + 1 : room;
    }
    job->key_count++;
    return true;
}

static int take_back(struct config_job *job, const Jankd__V1__Config *current, const Jankd__V1__Edit *edit,
                     struct error *err)
{
    job->undoes = edit->version;
    for (size_t i = 0; i < edit->n_keys; i++) {
        const Jankd__V1__Setting *made = edit->keys[i]->setting;
        const Jankd__V1__Setting *now = config_find_key(current->settings, current->n_settings, made);

        if (now ? !made->value || !is_same_text(now->value, made->value) : made->value != NULL)
            return error_set(err, -ESTALE, "%s has been changed since version %" PRIu64 ", so that is not undone",
                             config_key_text(made).text, edit->version);
        if (!add_key(job, edit->keys[i]))
            return error_set(err, -ENOMEM, "out of memory");
    }
    return 0;
}

int config_edits_choose_undo(struct config_job *job, struct error *err)
{
    struct arena arena = {0};
    const Jankd__V1__Config *current = config_current(job, &arena);
    size_t at = current->n_edits;

    while (at > 0 && !stands(job, current, at - 1))
        at--;
    const int result = at > 0 ? take_back(job, current, current->edits[at - 1], err)
                              : error_set(err, -ENOENT, "the remote config of %s has no change to undo", job->target);
    arena_done(&arena);
    return result;
}

void config_edits_each(struct retained *retained, const char *target,
                       void (*take)(void *context, const char *target, int64_t wall_ns, const char *author,
                                    const char *text),
                       void *context)
{
    struct config_job *job = calloc(1, sizeof *job);
    struct arena arena = {0};

    if (!job)
        return;
    job->retained = retained;
    job->is_fleet = strcmp(target, FLEET) == 0;
    text_copy(job->target, sizeof job->target, target);
    const Jankd__V1__Config *current = config_current(job, &arena);
    for (size_t at = 0; at < current->n_edits; at++) {
        const Jankd__V1__Edit *edit = current->edits[at];

        for (size_t i = 0; i < edit->n_keys; i++) {
            if (is_wanted(job, edit->keys[i]))
                take(context, target, GET_MS(edit, time_ms), config_clean(edit->author).text,
                     config_edited_text(edit->keys[i]).text);
        }
    }
    arena_done(&arena);
    free(job);
}
