"""When each stage of a window's frame begins. HWUI stamps these in FrameInfo, and the same moments bound its slices."""

from typing import NamedTuple

from ..clock import US
from ..scenarios import MIXABLE_CAUSES
from .drawing import Drawing

SYNC_NS, QUEUE_NS = 150 * US, 190 * US


class Marks(NamedTuple):
    input_ns: int
    animation_ns: int
    traversal_ns: int
    draw_ns: int
    sync_ns: int
    swap_ns: int


def marks_of(drawing: Drawing) -> Marks:
    """A thread-level cause strikes during layout. A capped CPU slows all of the main thread's stages."""
    delay = drawing.delay
    in_layout_ns = delay("layout", *MIXABLE_CAUSES)
    sync_ns = drawing.ui_end_ns - 250 * US - delay("upload") - drawing.sync_wait_ns
    work_ns = sync_ns - drawing.ui_start_ns - in_layout_ns - delay("input", "animation", "draw")
    input_ns = drawing.ui_start_ns + work_ns // 200
    animation_ns = drawing.ui_start_ns + work_ns // 20 + delay("input")
    traversal_ns = animation_ns + work_ns * 3 // 20 + delay("animation")
    return Marks(input_ns, animation_ns, traversal_ns, traversal_ns + work_ns // 4 + in_layout_ns, sync_ns,
                 drawing.queued_ns - QUEUE_NS - 10 * US - delay("gpu_backlog"))
