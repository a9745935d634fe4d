/* jankd-ios: the worker for one iPhone, and the command that makes a recording by hand. */
#include "agent/worker/worker.h"
#include "base/options.h"
#include "capture/ios/ios_finder.h"
#include "capture/ios/live/ios_capture.h"
#include "capture/ios/live/record_command.h"

int main(int argc, char **argv)
{
    static const struct program_command record = {"record", ios_record_main, "record one iPhone to a file", NULL};

    if (argc > 1 && (strcmp(argv[1], "record") == 0 || strcmp(argv[1], "--help") == 0))
        return program_run("jankd-ios", &record, 1, argc, argv);
    return worker_main(argc, argv, ios_finder.settings, ios_capture);
}
