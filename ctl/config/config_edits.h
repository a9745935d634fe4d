/* Who changed what. Each remote config carries its latest edits, so the broker and every rack have them. */
#pragma once
#include "ctl/config/config_job.h"

/* Gives `next` the edits of `current` and the job's own, as far as they fit. Returns the job's, which may be empty. */
const Jankd__V1__Edit *config_edits_add(const struct config_job *job, const Jankd__V1__Config *current,
                                        Jankd__V1__Config *next, struct arena *arena);

/* NULL if the edit leaves that key alone. */
const Jankd__V1__EditedKey *config_edit_find(const Jankd__V1__Edit *edit, const Jankd__V1__Setting *key);

/* "summary.period: 10s -> 5s" */
struct clean_text config_edited_text(const Jankd__V1__EditedKey *edited);

/* `jankctl config history`. Returns the exit status. */
int config_edits_show(const struct config_job *job);

/* Gives the job the keys that take back the latest edit which still stands. */
MUST_CHECK int config_edits_choose_undo(struct config_job *job, struct error *err);

/* Each key that was edited in the config of `target`, a rack or FLEET, the oldest first. */
void config_edits_each(struct retained *retained, const char *target,
                       void (*take)(void *context, const char *target, int64_t wall_ns, const char *author,
                                    const char *text),
                       void *context);
