/* jankd-android: the worker that the supervisor starts for each Android phone. */
#include "agent/worker/worker.h"
#include "capture/android/live/android_settings.h"
#include "capture/android/live/ladder.h"

int main(int argc, char **argv)
{
    return worker_main(argc, argv, &android_setting_table, android_capture);
}
