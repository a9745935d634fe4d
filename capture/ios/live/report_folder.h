/* Watches the phone's folder of crash reports, through its file service (AFC). Nothing in it is changed or removed. */
#pragma once
#include "capture/ios/decode/crash_report.h"
#include "capture/ios/link/lockdown.h"

/* Zeroed has not looked yet. */
struct report_folder {
    struct stream service;
    uint64_t last_packet;
    bool is_listed;
    struct buffer seen; /* The sorted hashes of the names that need no reading. */
};

/* Reads the reports that have come since the first look. Unless `unreported_app` is NULL, this is the last chance for
 * that app's, so the phone is first told to bring in any that it has kept elsewhere. */
MUST_CHECK int report_folder_look(struct report_folder *folder, struct phone *phone, const char *unreported_app,
                                  struct finding_sink sink, struct error *err);
void report_folder_done(struct report_folder *folder);

struct afc_answer {
    uint64_t packet;
    uint64_t operation;
    struct bytes content;
};

/* Fills in a struct afc_answer, which borrows from the stream. */
MUST_CHECK int afc_take(struct bytes *stream, struct afc_answer *answer, struct error *err);
