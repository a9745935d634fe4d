"""`dumpsys`: the system services' text, cut down to the lines around what tools read."""

from collections.abc import Callable

from ..clock import MS
from . import app_dumps, frame_dumps
from .device import Device
from .process_names import VERSION_CODE
from .procfs import rss_kb


def _window(device: Device, args: list[str]) -> str:
    window, locked = device.window, str(not device.state.screen_on).lower()
    focus = f"Window{{8c1e2a7 u0 {window.activity}}}" if window else "null"
    if not device.state.screen_on:
        focus = f"Window{{41b07d9 u0 {'NotificationShade' if device.release.version >= 11 else 'StatusBar'}}}"
    app = f"ActivityRecord{{5d3f1c2 u0 {window.activity} t12}}" if window else "null"
    if window and device.release.version < 11:
        app = f"AppWindowToken{{9a0c3e1 token=Token{{77d2b48 {app}}}}}"
    keyguard = f"    mShowingDream=false mDreamingLockscreen={locked}\n"
    in_front = f"  mCurrentFocus={focus}\n  mFocusedApp={app}\n"
    by_display = device.release.version >= 10
    parts = {
        "lastanr": ("LAST ANR", "Last ANR continued\n"
                    "  mCurrentFocus=Window{4b0d9e3 u0 com.example.hung/com.example.hung.Main}\n"
                    "  mFocusedApp=ActivityRecord{77a1c05 u0 com.example.hung/.Main t9}\n"),
        "policy": ("POLICY STATE", "" if by_display else keyguard),
        "displays": ("DISPLAY CONTENTS", "  Display: mDisplayId=0\n" + by_display * (
            in_front + keyguard + f"    isKeyguardShowing={locked}\n" * (device.release.version >= 11))),
        "windows": ("WINDOWS", "" if by_display else in_front)}
    return "\n".join(f"WINDOW MANAGER {title} (dumpsys window {name})\n{text}"
                     for name, (title, text) in parts.items() if args in ([], [name]))


def _activity(device: Device, args: list[str]) -> str:
    if args[:1] == ["exit-info"]:
        return device.activities.exit_info(args[-1])
    label = "topResumedActivity=" if device.release.version >= 13 else "mResumedActivity: "
    resumed = f"    {label}ActivityRecord{{5d3f1c2 u0 {device.window.activity} t12}}\n" if device.window else ""
    return f"ACTIVITY MANAGER ACTIVITIES (dumpsys activity activities)\nDisplay #0:\n{resumed}"


def _display(device: Device, _: list[str]) -> str:
    rates = sorted({60, 120, device.state.hz})
    modes = ", ".join(f"{{id={mode}, width=1080, height=2400, fps={hz}.0}}" for mode, hz in enumerate(rates, 1))
    render_rate = f"renderFrameRate {frame_dumps.render_hz(device)}.0, " if device.release.version >= 14 else ""
    text = ("DISPLAY MANAGER (dumpsys display)\nDisplay Devices: size=1\n"
            '  DisplayDeviceInfo{"Built-in Screen": uniqueId="local:0", 1080 x 2400, '
            f"modeId {rates.index(device.state.hz) + 1}, {render_rate}defaultModeId 1, supportedModes [{modes}], "
            f"density 420, touch INTERNAL, rotation 0, type INTERNAL, "
            f"state {'ON' if device.state.screen_on else 'OFF'}, FLAG_DEFAULT_DISPLAY}}\n")
    if device.window and device.window.app.own_surface:  # as an engine makes for the views that it embeds
        text += ('  DisplayDeviceInfo{"embedded": uniqueId="virtual:embedded,0", 1080 x 600, modeId 4, type VIRTUAL, '
                 f"state ON, owner {device.window.app.package}, FLAG_PRIVATE, FLAG_OWN_CONTENT_ONLY}}\n")
    if device.setup.mirrored:
        text += ('  DisplayDeviceInfo{"scrcpy": uniqueId="virtual:com.android.shell,2000,scrcpy,0", 1080 x 2400, '
                 "modeId 3, density 420, touch NONE, rotation 0, type VIRTUAL, state ON, owner com.android.shell}\n")
    return text


def _power(device: Device, _: list[str]) -> str:
    return ("POWER MANAGER (dumpsys power)\n\nPower Manager State:\n  mDirty=0x0\n"
            f"  mWakefulness={'Awake' if device.state.screen_on else 'Asleep'}\n  mWakefulnessChanging=false\n"
            "  mIsPowered=true\n  mPlugType=2\n")


def _thermal(device: Device, _: list[str]) -> str:
    def readings(status: int) -> str:
        sensors = (("cpu0", 0, 41.5 + 11 * status), ("gpu", 1, 39.25 + 10 * status), ("battery", 2, 29.5 + 3 * status),
                   ("skin", 3, 31.0 + 4 * status))
        return "".join(f"\tTemperature{{mValue={celsius}, mType={kind}, mName={name}, "
                       f"mStatus={status if name == 'skin' else 0}}}\n" for name, kind, celsius in sensors)

    status = device.state.thermal
    return (f"IsStatusOverride: false\nThermalEventListeners:\n\tcallbacks: 1\nThermal Status: {status}\n"
            f"Cached temperatures:\n{readings(1)}HAL Ready: true\nHAL connection:\n\tThermalHAL 2.0 connected: yes\n"
            f"Current temperatures from HAL:\n{readings(status)}Current cooling devices from HAL:\n"
            "\tCoolingDevice{mValue=0, mType=2, mName=thermal-cpufreq-0}\n")


def _battery(device: Device, _: list[str]) -> str:
    return ("Current Battery Service state:\n  AC powered: false\n  USB powered: true\n  Wireless powered: false\n"
            "  Max charging current: 500000\n  Max charging voltage: 5000000\n  Charge counter: 3612000\n  status: 2\n"
            "  health: 2\n  present: true\n  level: 83\n  scale: 100\n  voltage: 4187\n"
            f"  temperature: {295 + 30 * device.state.thermal}\n  technology: Li-ion\n")


def _package(device: Device, args: list[str]) -> str:
    name = args[0] if args else ""
    process = device.find_process(name)
    if process is None:
        return f"Unable to find package: {name}\n"
    flags = f"[ {'DEBUGGABLE ' * device.setup.debuggable}HAS_CODE ALLOW_CLEAR_USER_DATA ALLOW_BACKUP ]"
    return (f"Packages:\n  Package [{name}] (3f9a1c0):\n    userId={process.uid}\n"
            f"    versionCode={VERSION_CODE} minSdk=24 targetSdk=33\n    versionName={device.setup.app_version}\n"
            f"    flags={flags}\n    pkgFlags={flags}\n")


def _meminfo(device: Device, args: list[str]) -> str:
    name = args[-1] if args else ""
    process = device.find_process(name)
    if process is None:
        return f"No process found for: {name}\n"
    rss = rss_kb(process)
    pss = rss * 3 // 4
    total = f"TOTAL PSS: {pss:8}            TOTAL RSS: {rss:8}" if device.release.version >= 11 else f"TOTAL: {pss:8}"
    return ("Applications Memory Usage (in Kilobytes):\n"
            f"Uptime: {(device.now_ns - device.suspended_ns) // MS} Realtime: {device.now_ns // MS}\n\n"
            f"** MEMINFO in pid {process.pid} [{process.name}] **\n App Summary\n"
            f"           {total}       TOTAL SWAP PSS:        0\n")


SERVICES: dict[str, Callable[[Device, list[str]], str]] = {
    "gfxinfo": frame_dumps.gfxinfo, "SurfaceFlinger": frame_dumps.surface_flinger, "window": _window,
    "activity": _activity, "display": _display, "power": _power, "thermalservice": _thermal, "battery": _battery,
    "package": _package, "meminfo": _meminfo, "input": app_dumps.input_manager, "audio": app_dumps.audio,
    "media.resource_manager": app_dumps.media_resources}


def dump(device: Device, service: str, args: list[str]) -> str | None:
    """None where the phone has no such service."""
    too_old = service == "thermalservice" and device.release.version < 10
    if service not in SERVICES or service in device.setup.broken or too_old:
        return None
    return SERVICES[service](device, args)
