/* Counts of what was lost, refused or cut at a bound. model/loss_table.h declares each kind. */
#pragma once
#include "model/bounds.h"

enum loss {
    LOSS_NONE,
#define LOSS_GROUP(title)
#define LOSS(constant, name, effect, help) constant,
#include "model/loss_table.h"
#undef LOSS
#undef LOSS_GROUP
    LOSS_COUNT,
};

enum loss_effect {
    LOSES_FRAMES,  /* Frames may be missing or wrong, so a run that has it cannot pass. */
    LOSES_DETAIL,  /* Causes, names, context or listings, but no frame. */
    LOSES_ON_RACK, /* Counted in a rack's status, and not in a phone's figures. */
};

struct loss_kind {
    const char *name;
    enum loss_effect effect;
    const char *help;
};

extern const struct loss_kind loss_kinds[LOSS_COUNT];

enum { LOSS_NAME_MAX = 40 };

/* Zeroed is empty. Kinds are kept by name, so that a reader can show those of a newer agent. */
struct losses {
    size_t count;
    struct loss_count {
        char name[LOSS_NAME_MAX];
        uint64_t count;
    } kinds[LOSS_KINDS_MAX];
};

static inline const char *loss_name(enum loss loss)
{
    return loss_kinds[loss].name;
}

static inline bool is_loss(enum loss loss)
{
    return loss > LOSS_NONE && loss < LOSS_COUNT;
}

/* LOSS_OTHER if this version has none of that name. */
enum loss loss_named(const char *name);

void losses_add(struct losses *losses, enum loss loss, uint64_t count);

/* Only for names that were read from a message, a file or the store. */
void losses_add_named(struct losses *losses, const char *name, uint64_t count);

/* Adds `*count`, and sets it to 0. */
void losses_move(struct losses *losses, enum loss loss, uint64_t *count);

void losses_merge(struct losses *into, const struct losses *from);
uint64_t losses_get(const struct losses *losses, enum loss loss);
uint64_t losses_get_named(const struct losses *losses, const char *name);
