/* Every cause of a missed frame, in the order of Cause in schemas/jankd.proto. Whoever includes this defines
 * CAUSE(constant, name, verb, object, link, plain) first.
 *
 * Its sentence is: [thread] verb duration object [link culprit]. Without a duration it is `plain`. A new cause needs a
 * row here, and the code in analysis/ that finds it: slice_stack.c if a slice's name tells of it. */

CAUSE(CAUSE_NONE, NULL, "", "", "", "not missed")
CAUSE(CAUSE_UNKNOWN, "unknown", "took", " that the trace does not explain", "; ", "cause unknown")
CAUSE(CAUSE_APP_WORK, "app_work", "worked", "", ", chiefly in ", "the app's own work")
CAUSE(CAUSE_CPU_WAIT, "cpu_wait", "waited", " for a CPU", ", held longest by ", "waited for a CPU")
CAUSE(CAUSE_BINDER, "binder", "waited", " on a binder call", " to ", "waited on a binder call")
CAUSE(CAUSE_IO, "io", "waited", " for storage", " in ", "waited for storage")
CAUSE(CAUSE_LOCK, "lock", "waited", " for a lock", ": ", "waited for a lock")
CAUSE(CAUSE_GC, "gc", "lost", " to garbage collection", " in ", "garbage collection")
CAUSE(CAUSE_RENDER_THREAD, "render_thread", "worked", "", ", chiefly in ", "the render thread's work")
CAUSE(CAUSE_GPU, "gpu", "waited", " for the GPU", " in ", "waited for the GPU")
CAUSE(CAUSE_BUFFER_WAIT, "buffer_wait", "waited", " for a free buffer", " in ", "waited for a free buffer")
CAUSE(CAUSE_CPU_CAPPED, "cpu_capped", "lost", " to a capped CPU frequency", ": ", "a capped CPU frequency")
CAUSE(CAUSE_COMPOSITOR_CPU, "compositor_cpu", "the compositor's CPU work made it", " late", ": ",
      "the compositor's CPU work was late")
CAUSE(CAUSE_COMPOSITOR_GPU, "compositor_gpu", "the compositor's GPU work made it", " late", ": ",
      "the compositor's GPU work was late")
CAUSE(CAUSE_DISPLAY, "display", "the display showed it", " late", ": ", "the display showed it late")
CAUSE(CAUSE_PREDICTION_ERROR, "prediction_error", "the compositor's vsync prediction was", " off", ": ",
      "the compositor's vsync prediction was off")

/* Stages of a frame, as CAUSE_RENDER_THREAD, CAUSE_BUFFER_WAIT and CAUSE_GPU also are. See stages.h. */
CAUSE(CAUSE_MAIN_THREAD_BUSY, "main_thread_busy", "other work on the main thread took", "", ", chiefly in ",
      "other work on the main thread")
CAUSE(CAUSE_INPUT, "input", "input took", "", ", chiefly in ", "input")
CAUSE(CAUSE_ANIMATION, "animation", "animation took", "", ", chiefly in ", "animation")
CAUSE(CAUSE_LAYOUT, "layout", "layout took", "", ", chiefly in ", "layout")
CAUSE(CAUSE_DRAW, "draw", "draw took", "", ", chiefly in ", "draw")
CAUSE(CAUSE_UPLOAD, "upload", "upload took", "", ", chiefly in ", "upload")
