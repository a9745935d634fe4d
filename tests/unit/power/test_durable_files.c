/* The files that SQLite does not keep: what is synced, and in what order. */
#include <limits.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/supervisor/state_dir.h"
#include "base/text.h"
#include "unit/support/folder.h"
#include "unit/support/unit.h"

static char root[FOLDER_PATH_MAX];
static struct buffer syncs = {.limit = KIB};
static struct error err;

/* Takes the C library's place, and notes the path below `root`, with the size of a file. */
int fsync(int fd)
{
    char link[32];
    char path[PATH_MAX] = "";
    struct stat status;

    text_format(link, sizeof link, "/proc/self/fd/%d", fd);
    assert_true(readlink(link, path, sizeof path - 1) > 0);
    assert_int_equal(fstat(fd, &status), 0);
    buffer_printf(&syncs, S_ISDIR(status.st_mode) ? "%s/ " : "%s:%d ", strstr(path, root) + strlen(root),
                  (int)status.st_size);
    return 0;
}

static int set_up(void **state)
{
    (void)state;
    folder_make_temporary(root);
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    folder_remove(root);
    buffer_done(&syncs);
    return 0;
}

static void each_new_folder_is_synced_into_its_parent(void **state)
{
    char path[PATH_MAX];
    int lock_fd = -1;

    (void)state;
    text_format(path, sizeof path, "%s/a/b/c", root);
    assert_int_equal(state_dir_claim(path, &lock_fd, &err), 0);
    close(lock_fd);
    assert_string_equal((const char *)syncs.data, "/ /a/ /a/b/ ");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(each_new_folder_is_synced_into_its_parent, set_up, tear_down),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
