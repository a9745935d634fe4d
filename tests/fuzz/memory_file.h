/* A fuzz input as a file, for readers that take a descriptor or a path. */
#pragma once
#include <assert.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/bytes.h"

struct memory_file {
    int fd; /* The caller closes it. */
    char path[32];
};

static inline struct memory_file memory_file_of(struct bytes content)
{
    struct memory_file file = {.fd = memfd_create("fuzz", MFD_CLOEXEC)};
    const ssize_t written = write(file.fd, content.data, content.size);

    assert(written == (ssize_t)content.size);
    snprintf(file.path, sizeof file.path, "/proc/self/fd/%d", file.fd);
    return file;
}
