/* Results as `jankctl run --out` saves them. */
#pragma once
#include "model/result.h"

/* `path` is a file, a folder of `--artifacts`, or "-" for stdin. Free `*result`, which is NULL after a failure.
 * -ENODATA if the file is empty. */
MUST_CHECK int result_file_read(const char *path, struct run_result **result, struct error *err);

/* Whether both lead to one file. */
bool result_file_is(const char *path, const char *other);
