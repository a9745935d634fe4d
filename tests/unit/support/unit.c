#include "unit/support/unit.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

uint64_t random_next(uint64_t *state)
{
    uint64_t mixed = *state += 0x9e3779b97f4a7c15U;

    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9U;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111ebU;
    return mixed ^ (mixed >> 31);
}

size_t random_below(uint64_t *state, size_t limit)
{
    return limit > 0 ? (size_t)(random_next(state) % limit) : 0;
}

void random_damage(uint64_t *state, uint8_t *data, size_t size)
{
    for (size_t left = 1 + random_below(state, 8); left > 0 && size > 0; left--)
        data[random_below(state, size)] = (uint8_t)random_next(state);
}

struct buffer corpus_read(const char *name)
{
    struct buffer content = {.limit = 64 * MIB};
    char path[PATH_MAX];
    uint8_t chunk[4096];
    size_t got = 0;

    const char *given = getenv("JANKD_CORPUS");
    const char *corpus = given && given[0] ? given : "../shared/corpus";

    snprintf(path, sizeof path, "%s%s/%s", corpus[0] == '/' ? "" : PROJECT_ROOT "/", corpus, name);
    FILE *file = fopen(path, "rb");
    if (!file) {
        skip();
        return content;
    }
    while ((got = fread(chunk, 1, sizeof chunk, file)) > 0)
        assert_true(buffer_append(&content, chunk, got));
    fclose(file);
    return content;
}

void assert_contains_at(const char *text, const char *part, const char *file, int line)
{
    if (!strstr(text, part)) {
        print_error("\"%s\" does not contain \"%s\"\n", text, part);
        _fail(file, line);
    }
}
