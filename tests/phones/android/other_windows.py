"""What else draws beside the app in front: its popup, the bars, the keyboard, and the makers of a transition.

They share the vsync, and so the token, of one of the app's frames. A game or a video hides them.
"""

from dataclasses import replace

from ..scenarios import LAUNCHER, App
from .device import KEYBOARD, SYSTEM_SERVER_PID, SYSTEM_UI, Device
from .drawing import Window
from .pipeline import AndroidFrame

SYSTEM_SERVER = App("system_server", SYSTEM_SERVER_PID)
TRANSITION_FRAMES, CYCLE_FRAMES = 30, 720
# At which of the app's frames in each cycle they draw.
SCHEDULE = ((range(90, 91), ("status_bar",)), (range(200, 225), ("keyboard",)),
            (range(400, 430), ("status_bar", "navigation_bar")), (range(560, 580), ("popup",)))
TRANSITION = ("splash", "launcher", "leash_out", "leash_in")
_LEASH = "Surface(name={})/@0x9b71fa2 - animation-leash of {}"


class OtherWindows:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._count = 0
        self._first_window: Window | None = None

    def beside(self, frame: AndroidFrame, front: Window) -> list[tuple[AndroidFrame, Window]]:
        self._count += 1
        self._first_window = self._first_window or front
        if frame.app.own_surface or not frame.is_plain:
            return []
        if front is not self._first_window and front.frame_count <= TRANSITION_FRAMES and front.app != LAUNCHER:
            roles: tuple[str, ...] = TRANSITION if self._device.release.has_frame_timeline else ("launcher",)
        else:
            roles = next((roles for frames, roles in SCHEDULE if self._count % CYCLE_FRAMES in frames), ())
        windows = [(role, self._window(role, front)) for role in roles]
        # The transaction that ends a long launch was prepared for a vsync before it.
        return [(replace(frame, app=window.app, role=role, drawn=window.app != SYSTEM_SERVER, touch_ns=None,
                         first_in_window=window.frame_count == 0,
                         expired=role == "leash_out" and window.frame_count == 0), window)
                for role, window in windows]

    def _window(self, role: str, front: Window) -> Window:
        app, name, layer_id = {
            "status_bar": (SYSTEM_UI, "StatusBar", 2),
            "navigation_bar": (SYSTEM_UI, "NavigationBar0", 3),
            "keyboard": (KEYBOARD, "InputMethod", 50),
            "launcher": (LAUNCHER, f"{LAUNCHER.package}/{LAUNCHER.package}.Home", 51),
            "popup": (front.app, "PopupWindow:5c1e7d0", front.layer_id + 1),
            "splash": (SYSTEM_UI, f"Splash Screen {front.app.package}", front.layer_id + 2),
            "leash_out": (SYSTEM_SERVER, _LEASH.format("Task=1", "app_transition"), front.layer_id + 3),
            "leash_in": (SYSTEM_SERVER, _LEASH.format(f"8c1e2a7 {front.activity}", "starting_reveal"),
                         front.layer_id + 3)}[role]
        return self._device.other_window(role, app, name, layer_id)
