/* Any bytes as an iPhone's crash report, and as an answer of its file service. */
#include <stdlib.h>

#include "base/clock.h"
#include "capture/ios/live/report_folder.h"
#include "checked_bytes.h"

static void check_finding(void *context, const struct finding *finding)
{
    if (!incident_is(finding->kind, IS_DEATH | IS_HANG) || finding->pid < 0 ||
        (is_known(finding->wall_ns) && !is_valid_wall_time(finding->wall_ns)) ||
        (is_known(finding->waited_ns) && !is_valid_time(finding->waited_ns)))
        abort();
    check_bytes(bytes_of_text(finding->name));
    check_bytes(bytes_of_text(finding->reason));
    *(size_t *)context += finding->pid == 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes rest = bytes_of(data, size);
    struct afc_answer answer;
    struct error err;
    size_t without_pid = 0;

    if (crash_report_read(rest, (struct finding_sink){check_finding, &without_pid}) != (without_pid == 0))
        abort();
    while (afc_take(&rest, &answer, &err) == 0)
        check_bytes(answer.content);
    return 0;
}
