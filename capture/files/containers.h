/* What may stand around a capture: compression and archives. Taking one off copies the content to a spool. */
#pragma once
#include "base/spool.h"
#include "capture/input.h"
#include "model/bounds.h"

enum { DAMAGE_DETAIL_MAX = 200 };

/* What was wrong with a container that still gave content. */
struct damage {
    enum loss loss; /* LOSS_NONE if nothing was. */
    char detail[DAMAGE_DETAIL_MAX];
};

/* How well a file of an archive does as the capture. */
enum likeness { LIKENESS_NONE, LIKENESS_IN_FORM, LIKENESS_CAPTURE };

/* `start` is the whole file, or if not `is_whole` its first part. */
typedef enum likeness likeness_of(const struct input *start, bool is_whole);

struct unpacked {
    struct input input; /* The file on entry, and then what is inside all its containers. */
    struct spool spool; /* Holds `input`, unless that is a plain file. The caller calls spool_done(). */
    size_t depth;
    struct damage damages[CONTAINERS_MAX];
};

/* `head` is a file's first FORMAT_HEAD_MAX bytes, or all of it. */
bool containers_recognise(struct bytes head);

/* Takes off every container. Of an archive it takes the one file that is most like a capture. */
MUST_CHECK int containers_unpack(struct unpacked *file, likeness_of *judge, struct error *err);
