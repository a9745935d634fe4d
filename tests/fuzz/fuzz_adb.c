/* The adb server's answers: statuses, the device list, shell frames and the output of a script. */
#include <assert.h>

#include "capture/android/adb/adb_shell.h"
#include "capture/android/live/android_finder.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct adb_devices devices;
    struct shell_result result = {.out.limit = KIB};
    struct script_output output;
    struct bytes rest = bytes_of(data, size);
    struct bytes block;
    struct error err;

    while (adb_take_status(&rest, &err) == 0 && adb_take_block(&rest, &block, &err) == 0)
        assert(block.size < size);

    adb_devices_read(bytes_of(data, size), &devices);
    for (size_t i = 0; i < devices.count; i++)
        assert(devices.phones[i].problem.name[0] || devices.phones[i].handle > 0);

    rest = bytes_of(data, size);
    if (shell_result_take(&result, &rest, &err) == 0) {
        assert(result.has_exited || rest.size < 5);
        script_split(buffer_bytes(&result.out), 1 + size % SCRIPT_COMMANDS_MAX, &output);
    }
    buffer_done(&result.out);
    return 0;
}
