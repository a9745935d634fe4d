"""The files under /proc and /sys that a shell user may read."""

from collections.abc import Callable
from functools import partial

from ..clock import MS, SECOND
from .device import Device, Process
from .events import CPUS
from .overhead import Overhead
from .traced import Traced

TICK_NS = 10 * MS
APP_RSS_KB, OTHER_RSS_KB = 184_320, 12_288


def rss_kb(process: Process) -> int:
    return APP_RSS_KB + round(process.leaked_kb) if process.uid >= 10_000 else OTHER_RSS_KB


def files(traced: Traced) -> dict[str, Callable[[], str]]:
    device = traced.device
    found: dict[str, Callable[[], str]] = {
        "/proc/uptime": lambda: f"{_seconds(device.now_ns)} {_seconds(device.now_ns * 5)}\n",
        "/sys/kernel/tracing/tracing_on": lambda: f"{int(traced.ftrace_on)}\n"}
    if "gpubusy" not in device.setup.broken:
        found["/sys/class/kgsl/kgsl-3d0/gpubusy"] = partial(_gpu_busy, device)
    if "proc-stat" not in device.setup.broken:
        found["/proc/stat"] = partial(_cpu_totals, traced)
    for process in device.running():
        folder = f"/proc/{process.pid}"
        found[f"{folder}/cmdline"] = partial("{}\0".format, process.name)
        found[f"{folder}/status"] = partial(_status, process)
        found[f"{folder}/stat"] = partial(_stat, traced.overhead, process, None)
        for tid in process.thread_names():
            found[f"{folder}/task/{tid}/stat"] = partial(_stat, traced.overhead, process, tid)
    return found


def _seconds(time_ns: int) -> str:
    return f"{time_ns // SECOND}.{time_ns % SECOND // TICK_NS:02}"


def _gpu_busy(device: Device) -> str:
    """Adreno's driver gives zeros while the GPU is asleep."""
    busy, total = (250_000, 1_000_000) if device.state.drawing else (0, 0)
    return f"{busy:7} {total:7}\n"


def _cpu_totals(traced: Traced) -> str:
    """Work is spread over the five kinds that count as such, and so is idle time over its two."""
    busy = traced.overhead.cpu_ns("whole_phone") // TICK_NS
    tenth, idle = busy // 10, traced.device.now_ns * CPUS // TICK_NS - busy
    line = f"{busy - 5 * tenth} {tenth} {2 * tenth} {idle - tenth} {tenth} {tenth} {tenth} 0 0 0\n"
    return f"cpu  {line}cpu0 1 0 1 9 0 0 0 0 0 0\nintr 71 0 0\nctxt 5210\nbtime 1700000000\n"


def _stat(overhead: Overhead, process: Process, tid: int | None) -> str:
    names = process.thread_names()
    name = names[process.pid]
    drawing_ns = sum(process.cpu_ns.values()) if tid is None else process.cpu_ns.get(tid, 0)
    ticks = (drawing_ns + (overhead.cpu_ns(name) if tid in (None, process.pid) else 0)) // TICK_NS
    children = overhead.cpu_ns(f"{name}_commands") // TICK_NS
    system_ticks = ticks // 5
    return (f"{tid or process.pid} ({names[tid or process.pid]}) S 1 1 0 0 -1 1077936448 52311 0 12 0 "
            f"{ticks - system_ticks} {system_ticks} {children - children // 2} {children // 2} 10 -10 {len(names)} 0 "
            f"{process.started_ns // TICK_NS + overhead.restarts[name]} 15032385536 {rss_kb(process) // 4} "
            "18446744073709551615 1 1 0 0 0 0 4612 1 1073775864 0 0 0 17 4 0 0 0 0 0 0 0 0 0 0 0 0 0\n")


def _status(process: Process) -> str:
    names = process.thread_names()
    return (f"Name:\t{names[process.pid]}\nState:\tS (sleeping)\nTgid:\t{process.pid}\nPid:\t{process.pid}\nPPid:\t1\n"
            f"Uid:\t{process.uid}\t{process.uid}\t{process.uid}\t{process.uid}\n"
            f"VmHWM:\t{rss_kb(process) + 4096:8} kB\nVmRSS:\t{rss_kb(process):8} kB\nThreads:\t{len(names)}\n")
