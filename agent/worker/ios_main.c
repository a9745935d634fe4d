/* jankd-ios: the worker for one iPhone, and the command that makes a recording by hand. */
#include "agent/worker/worker.h"
#include "capture/ios/finder.h"
#include "capture/ios/live/capture.h"
#include "capture/ios/live/record.h"

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "record") == 0)
        return ios_record_main(argc - 1, argv + 1);
    if (argc > 1 && strcmp(argv[1], "--help") == 0)
        return ios_record_main(argc, argv);
    return worker_main(argc, argv, ios_finder.settings, ios_capture);
}
