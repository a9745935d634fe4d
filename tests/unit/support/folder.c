#include "unit/support/folder.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"
#include "unit/support/unit.h"

void folder_make_temporary(char path[FOLDER_PATH_MAX])
{
    text_copy(path, FOLDER_PATH_MAX, "/tmp/jankd-unit-XXXXXX");
    assert_non_null(mkdtemp(path));
}

static int remove_below(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind;
    return place->level > 0 ? remove(path) : 0;
}

void folder_empty(const char *path)
{
    assert_int_equal(nftw(path, remove_below, 4, FTW_DEPTH | FTW_PHYS), 0);
}

void folder_remove(const char *path)
{
    folder_empty(path);
    assert_int_equal(remove(path), 0);
}
