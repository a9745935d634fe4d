"""Acts out each frame on the phone's threads, as ftrace would see it.

Each role has its own CPU, so that no two threads ever claim one: 0 and 1 unrelated load, 2 whatever the
app waits for, 3 the compositor, 4 and 5 the main thread, 6 the render thread, 7 the GPU's fence waiter,
8 and 9 the main and render threads of other processes that draw.
"""

import bisect
import random
from operator import itemgetter

from ..clock import MS, US
from . import events as ev
from .causes import BIG_CPUS, BIG_MAX_KHZ, BIG_MIN_KHZ, Stage, hold_up_main_thread
from .device import GPU_WAITER, HEAP_DAEMON, RENDER_THREAD, SURFACEFLINGER_PID, SYNC_PID, SYSTEM_SERVER_PID, Device
from .drawing import Drawing
from .events import Actor, Event
from .frame_stages import SYNC_NS, marks_of
from .pipeline import APP_WINDOW

CAPPED_KHZ = 300_000
_TIME = itemgetter(0)


class Kernel:
    def __init__(self, device: Device, seed: int) -> None:
        self._device = device
        self._stage = Stage(device, random.Random(seed))
        self._load_ns = self._governor_ns = device.now_ns

    @property
    def scheduler_traced(self) -> bool:
        """When false only markers are made, which is much cheaper."""
        return self._stage.scheduled

    @scheduler_traced.setter
    def scheduler_traced(self, traced: bool) -> None:
        self._stage.scheduled = traced

    def take_events(self) -> list[Event]:
        """The events up to the device's time, in order; a frame in progress keeps its later ones."""
        now_ns, pending = self._device.now_ns, self._stage.events
        if not self.scheduler_traced:
            self._load_ns = self._governor_ns = now_ns
        while self._load_ns < now_ns:
            self._load_ns = self._unrelated_load(self._load_ns)
        pending.sort(key=_TIME)
        count = bisect.bisect_right(pending, now_ns, key=_TIME)
        due = pending[:count]
        del pending[:count]
        return due

    def draw(self, drawing: Drawing, is_in_front: bool) -> None:
        frame = drawing.frame
        render = self._stage.actor(frame.app.pid, RENDER_THREAD, cpu=6 if is_in_front else 9, priority=110)
        if frame.role == APP_WINDOW:
            self._govern(drawing)
        if frame.app.own_surface:
            render.wake_at(drawing.ui_start_ns)
            render.work_until(drawing.ui_end_ns)
            self._swap(render, drawing)
        elif frame.ripple:
            render.wake_at(drawing.ui_start_ns - Actor.WAKE_NS - US)
            render.begin("view", "prepareAndDraw")
            self._render_thread(render, drawing)
        else:
            cpu = 4 + frame.number % 2 if is_in_front else 8
            self._main_thread(self._stage.actor(frame.app.pid, 0, cpu, priority=110), render, drawing)
            self._render_thread(render, drawing)
        render.leave()
        if frame.role == APP_WINDOW and not frame.dropped:
            self._compose(drawing)

    def _named(self, name: str, token: int) -> str:
        return f"{name} {token}" if self._device.release.has_frame_timeline else name

    def _main_thread(self, main: Actor, render: Actor, drawing: Drawing) -> None:
        """doFrame, up to the end of its wait for the render thread to take over the display list."""
        marks = marks_of(drawing)
        if drawing.delay("main_thread_busy"):
            main.wake_at(max(drawing.frame.vsync_ns - 500 * US, drawing.main_free_ns))
            main.slice("view", "inflate", drawing.ui_start_ns - main.now_ns - 50 * US)
            main.work_until(drawing.ui_start_ns - US)
        else:
            main.wake_at(drawing.ui_start_ns - Actor.WAKE_NS - US)
        if drawing.opens_do_frame:
            main.begin("view", self._named("Choreographer#doFrame", drawing.token))
            main.begin("view", "input")
            if drawing.frame.touch_ns is not None and self._device.release.version >= 12:
                event_ns = drawing.frame.touch_ns - self._device.suspended_ns
                main.slice("view", f"deliverInputEvent src=0x1002 eventTimeNano={event_ns} id=0x{drawing.token:x}", 0)
            main.work_until(marks.animation_ns)
            main.end()
            main.slice("view", "animation", marks.traversal_ns - main.now_ns)
        main.begin("view", "traversal")
        main.slice("view", "measure", 100 * US)
        main.begin("view", "layout")
        for cause, delay_ns in drawing.delays.items():
            hold_up_main_thread(self._stage, main, cause, delay_ns)
        main.work_until(marks.draw_ns)
        main.end()
        main.begin("view", "draw")
        main.begin("view", "Record View#draw()")
        main.work_until(marks.sync_ns)
        main.end()
        waits_in_slice = self._device.release.version >= 12
        if waits_in_slice:
            main.begin("view", "postAndWait")
        if drawing.sync_wait_ns:  # the render thread is still busy with the frame before
            render.wake_at(main.now_ns + drawing.sync_wait_ns)
        else:
            main.wake(render)
        main.leave()
        render.begin("view", self._named("DrawFrames" if waits_in_slice else "DrawFrame", drawing.token))
        render.slice("view", "syncFrameState", SYNC_NS + drawing.delay("upload"))
        render.wake(main)
        main.end(2 + waits_in_slice)
        if drawing.closes_do_frame:
            main.emit(ev.MARKER, "view", f"E|{main.thread.pid}")
        main.leave()

    def _render_thread(self, render: Actor, drawing: Drawing) -> None:
        render.begin("gfx", "dequeueBuffer")
        render.work(40 * US)
        if wait_ns := drawing.delay("buffer_wait"):
            render.leave()
            render.wake_at(render.now_ns + wait_ns)
        render.end()
        if upload_ns := drawing.delay("render_thread"):
            name = self._stage.chance.choice(("Upload 2048x2048 Texture", "flush commands", "Draw layer"))
            render.slice("view", name, upload_ns)
        render.begin("view", "flush commands")
        render.work_until(marks_of(drawing).swap_ns)
        render.end()
        self._swap(render, drawing)
        render.end()

    def _swap(self, render: Actor, drawing: Drawing) -> None:
        """Queue the buffer; another thread then sleeps until the GPU has finished it."""
        waiter = self._stage.actor(drawing.frame.app.pid, GPU_WAITER, cpu=7)
        render.begin("gfx", "eglSwapBuffersWithDamageKHR")
        render.begin("gfx", "queueBuffer")
        if drawing.delay("gpu_backlog"):
            render.leave()
            render.wake_at(drawing.queued_ns - 100 * US)
        render.work_until(drawing.queued_ns - 10 * US)
        if self._device.release.version >= 11 and render.cpu == 6:
            render.slice("gfx", f"Trace GPU completion fence {drawing.frame.number}", 0)
            if render.now_ns < drawing.gpu_free_ns:
                waiter.wake_at(drawing.gpu_free_ns)
            else:
                render.wake(waiter)
            waiter.begin("gfx", f"waiting for GPU completion {drawing.frame.number}")
            waiter.leave()
            waiter.wake_at(drawing.ready_ns)
            waiter.end()
            waiter.leave()
        render.end(2)

    def _compose(self, drawing: Drawing) -> None:
        compositor = self._stage.actor(SURFACEFLINGER_PID, 0, cpu=3, priority=97)
        period_ns, modern = drawing.frame.period_ns, self._device.release.version >= 13
        compositor.wake_at(drawing.latch_ns + 70 * US)
        compositor.slice("gfx", self._named("commit" if modern else "onMessageInvalidate", drawing.display_token),
                         period_ns * 0.08 + drawing.delay("compositor_cpu"))
        compositor.slice("gfx", f"composite {drawing.display_token}" if modern else "onMessageRefresh",
                         period_ns * 0.15)
        compositor.leave()

    def _govern(self, drawing: Drawing) -> None:
        """Frequencies and limits of the big CPUs: restated now and then, and cut while a frame is capped."""
        start_ns = drawing.frame.vsync_ns
        if drawing.delay("cpu_capped"):
            self._set_frequency(start_ns, CAPPED_KHZ, CAPPED_KHZ, CAPPED_KHZ)
            self._set_frequency(drawing.ready_ns + 100 * US, BIG_MIN_KHZ, BIG_MAX_KHZ, BIG_MAX_KHZ)
            self._governor_ns = drawing.ready_ns + 300 * MS
        elif start_ns >= self._governor_ns:
            self._governor_ns = start_ns + 300 * MS
            khz = self._stage.chance.choice((1_800_000, 2_100_000, BIG_MAX_KHZ))
            self._set_frequency(start_ns, BIG_MIN_KHZ, BIG_MAX_KHZ, khz)

    def _set_frequency(self, time_ns: int, min_khz: int, max_khz: int, khz: int) -> None:
        idle = self._stage.actor(1, 0, cpu=7)
        idle.interrupt(time_ns, ev.CPU_LIMITS, min_khz, max_khz, BIG_CPUS[0])
        for step, cpu in enumerate(BIG_CPUS, 1):
            idle.interrupt(time_ns + step * US, ev.CPU_FREQUENCY, khz, cpu)
        idle.interrupt(time_ns + 5 * US, ev.GPU_FREQUENCY, 585_000)

    def _unrelated_load(self, start_ns: int) -> int:
        """A burst in a background process, which looks like each cause and is none. Returns the next one's time."""
        stage = self._stage
        worker = stage.actor(SYNC_PID, 21, cpu=0, priority=130)
        worker.wake_at(start_ns + US)
        worker.work(stage.chance.uniform(1, 8) * MS)
        duration_ns = int(stage.chance.uniform(2, 40) * MS)
        kind = stage.chance.randrange(4)
        if kind == 0:
            stage.call(worker, stage.actor(SYSTEM_SERVER_PID, 41, cpu=1), duration_ns)
        elif kind == 1:
            stage.use_disk(worker, duration_ns)
        elif kind == 2:
            stage.collect_garbage(worker, stage.actor(SYNC_PID, HEAP_DAEMON, cpu=1), duration_ns)
        else:
            worker.work(duration_ns)
        worker.leave()
        return worker.now_ns + int(stage.chance.uniform(5, 60) * MS)
