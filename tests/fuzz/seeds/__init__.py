"""The inputs that each target starts from, made by our own fixtures and test phones."""

from collections.abc import Callable, Iterable

from . import android, broker, files, ios

MAKERS: dict[str, list[Callable[[], Iterable[bytes]]]] = {
    "fuzz_activity": [ios.activity],
    "fuzz_adb": [android.adb],
    "fuzz_android_context": [android.context],
    "fuzz_archive": [ios.archives],
    "fuzz_bridge": [broker.bridge],
    "fuzz_capture_file": [files.captures, android.systrace, android.dumps],
    "fuzz_commands": [broker.commands],
    "fuzz_config": [files.configs],
    "fuzz_crash_report": [ios.crash_reports],
    "fuzz_dtx": [ios.streams],
    "fuzz_dumpsys": [android.dumps],
    "fuzz_ios_messages": [ios.messages],
    "fuzz_ios_tunnel": [ios.tunnel],
    "fuzz_link": [],  # Its empty input stands for a sound batch.
    "fuzz_messages": [broker.messages],
    "fuzz_perfetto": [android.perfetto, files.recordings],
    "fuzz_remote_config": [files.remote_configs],
    "fuzz_requests": [broker.requests],
    "fuzz_run_result": [files.results],
    "fuzz_segment": [files.segments, files.recordings, android.perfetto],
    "fuzz_store": [broker.stores],
    "fuzz_systrace": [android.systrace],
    "fuzz_traced": [android.traced],
    "fuzz_xpc": [ios.xpc_messages],
}
