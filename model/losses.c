#include "model/losses.h"

#include "base/text.h"

const struct loss_kind loss_kinds[LOSS_COUNT] = {
    [LOSS_NONE] = {"", LOSES_DETAIL, ""},
#define LOSS_GROUP(title)
#define LOSS(constant, name, effect, help) [constant] = {name, effect, help},
#include "model/loss_table.h"
};

enum loss loss_named(const char *name)
{
    for (enum loss loss = LOSS_OTHER; loss < LOSS_COUNT; loss++) {
        if (strcmp(loss_name(loss), name) == 0)
            return loss;
    }
    return LOSS_OTHER;
}

static size_t index_of(const struct losses *losses, const char *name)
{
    size_t index = 0;

    while (index < losses->count && strncmp(losses->kinds[index].name, name, LOSS_NAME_MAX - 1) != 0)
        index++;
    return index;
}

void losses_add_named(struct losses *losses, const char *name, uint64_t count)
{
    if (count == 0)
        return;
    size_t index = index_of(losses, name);
    if (index == losses->count && index >= LOSS_KINDS_MAX - 1) {
        name = loss_name(LOSS_OTHER);
        index = index_of(losses, name);
    }
    struct loss_count *loss = &losses->kinds[index];
    if (index == losses->count) {
        *loss = (struct loss_count){.count = 0};
        text_copy(loss->name, sizeof loss->name, name);
        losses->count++;
    }
    loss->count = count < UINT64_MAX - loss->count ? loss->count + count : UINT64_MAX;
}

void losses_add(struct losses *losses, enum loss loss, uint64_t count)
{
    losses_add_named(losses, loss_name(loss), count);
}

void losses_move(struct losses *losses, enum loss loss, uint64_t *count)
{
    losses_add(losses, loss, *count);
    *count = 0;
}

void losses_merge(struct losses *into, const struct losses *from)
{
    for (size_t i = 0; i < from->count; i++)
        losses_add_named(into, from->kinds[i].name, from->kinds[i].count);
}

uint64_t losses_get(const struct losses *losses, enum loss loss)
{
    return losses_get_named(losses, loss_name(loss));
}

uint64_t losses_get_named(const struct losses *losses, const char *name)
{
    const size_t index = index_of(losses, name);

    return index < losses->count ? losses->kinds[index].count : 0;
}
