/* Every cause of a missed frame, in the order of Cause in schemas/jankd.proto. Whoever includes this defines
 * CAUSE(constant, name, verb, object, link, plain, meaning, remedy) first.
 *
 * Its sentence is: [thread] verb duration object [link culprit]. Without a duration it is `plain`. The last two are its
 * section of the manual. A new cause needs a row here, and the code in analysis/ that finds it: slice_stack.c if a
 * slice's name tells of it. */

CAUSE(CAUSE_NONE, NULL, "", "", "", "not missed", "", "")
CAUSE(CAUSE_UNKNOWN, "unknown", "took", " that the trace does not explain", "; ", "cause unknown",
      "The evidence is missing, or explains too little of the time.",
      "Record the same steps again with more detail, as the report advises.")
CAUSE(CAUSE_APP_WORK, "app_work", "worked", "", ", chiefly in ", "the app's own work",
      "The main thread was running, chiefly in the slice named. For a game or an iPhone, the app handed its "
      "picture over late.",
      "Move that work to another thread, cache its result, or spread it over several frames.")
CAUSE(CAUSE_CPU_WAIT, "cpu_wait", "waited", " for a CPU", ", held longest by ", "waited for a CPU",
      "The main or render thread was ready to run while another thread held its CPU.",
      "Lower the priority of the thread named, shrink its pool, or put its work off until the animation ends.")
CAUSE(CAUSE_BINDER, "binder", "waited", " on a binder call", " to ", "waited on a binder call",
      "The main or render thread waited for another process's reply.",
      "Make the call on another thread, or make it once and keep the answer.")
CAUSE(CAUSE_IO, "io", "waited", " for storage", " in ", "waited for storage",
      "The main or render thread waited for storage.",
      "Read files, databases and preferences on another thread. StrictMode finds the callers, and a Baseline "
      "Profile cuts the paging in of code.")
CAUSE(CAUSE_LOCK, "lock", "waited", " for a lock", " held by ", "waited for a lock",
      "The main or render thread waited for a lock in ART.",
      "Have the owner release the lock before slow work, or give the main thread a copy that needs no lock.")
CAUSE(CAUSE_GC, "gc", "lost", " to garbage collection", " in ", "garbage collection",
      "The main or render thread ran or waited for garbage collection.",
      "Allocate less while drawing and binding, and reuse bitmaps and buffers.")
CAUSE(CAUSE_RENDER_THREAD, "render_thread", "worked", "", ", chiefly in ", "the render thread's work",
      "The render thread took long to turn the frame into GPU commands.",
      "Draw less: avoid saveLayer, alpha on large views, complex clips and paths that change with each frame.")
CAUSE(CAUSE_GPU, "gpu", "waited", " for the GPU", " in ", "waited for the GPU",
      "The GPU finished the frame late, or queueBuffer waited for it to finish the frame before.",
      "Cut overdraw, blurs and large translucent layers. In a game, lower the resolution or simplify the shaders.")
CAUSE(CAUSE_BUFFER_WAIT, "buffer_wait", "waited", " for a free buffer", " in ", "waited for a free buffer",
      "The app waited in dequeueBuffer, because the compositor held all its buffers.",
      "Look at the late frame or the compositor's delay just before, which filled the queue.")
CAUSE(CAUSE_CPU_CAPPED, "cpu_capped", "lost", " to a capped CPU frequency", ": ", "a capped CPU frequency",
      "The main or render thread ran under a limit below 90% of the CPU's full frequency.",
      "Cool the phone and switch its battery saver off. If the app itself heats it, cut its steady load.")
CAUSE(CAUSE_COMPOSITOR_CPU, "compositor_cpu", "the compositor's CPU work made it", " late", ": ",
      "the compositor's CPU work was late", "The compositor's own CPU work was late.",
      "Show fewer windows and surfaces at once, and check what else loads the phone.")
CAUSE(CAUSE_COMPOSITOR_GPU, "compositor_gpu", "the compositor's GPU work made it", " late", ": ",
      "the compositor's GPU work was late", "The compositor's own GPU work was late.",
      "Avoid what makes it compose on the GPU: many layers, window blurs, rounded surfaces and screen recording.")
CAUSE(CAUSE_DISPLAY, "display", "the display showed it", " late", ": ", "the display showed it late",
      "The frame was composed in time, and the display showed it late.",
      "Check for changes of refresh rate or brightness at that time. If it recurs, report it to the phone's maker.")
CAUSE(CAUSE_PREDICTION_ERROR, "prediction_error", "the compositor's vsync prediction was", " off", ": ",
      "the compositor's vsync prediction was off", "The compositor's vsync prediction was off.",
      "The app cannot change this. It is usual while the refresh rate changes, and a fixed rate avoids it in tests.")

/* Stages of a frame, as CAUSE_RENDER_THREAD, CAUSE_BUFFER_WAIT and CAUSE_GPU also are. See stages.h. */
CAUSE(CAUSE_MAIN_THREAD_BUSY, "main_thread_busy", "other work on the main thread took", "", ", chiefly in ",
      "other work on the main thread",
      "The frame could not begin, because the main thread was doing something else at its vsync.",
      "Find the click handlers, posted tasks and lifecycle callbacks that run just before, and move or split them.")
CAUSE(CAUSE_INPUT, "input", "input took", "", ", chiefly in ", "input", "Handling touches took long.",
      "Keep touch and scroll listeners short. A list that is being dragged binds its new rows here, so make "
      "binding cheap.")
CAUSE(CAUSE_ANIMATION, "animation", "animation took", "", ", chiefly in ", "animation",
      "Animation callbacks took long. Compose recomposes here, and RecyclerView scrolls here after a fling.",
      "Make binding and inflating rows cheap. In Compose, keep parameters stable and read fast-changing state as "
      "late as possible.")
CAUSE(CAUSE_LAYOUT, "layout", "layout took", "", ", chiefly in ", "layout", "Measuring and laying out views took long.",
      "Flatten the hierarchy, avoid nested weights, and animate translation or scale instead of sizes. Update "
      "lists with DiffUtil.")
CAUSE(CAUSE_DRAW, "draw", "draw took", "", ", chiefly in ", "draw",
      "Recording the views' drawing commands took long. Compose often measures and lays out here too.",
      "Compute and allocate nothing in onDraw, and invalidate only the views that changed.")
CAUSE(CAUSE_UPLOAD, "upload", "upload took", "", ", chiefly in ", "upload",
      "Handing the frame to the render thread took long, which is mostly bitmaps going to the GPU.",
      "Decode images at the size shown, and use hardware bitmaps or call prepareToDraw() on another thread first.")
CAUSE(CAUSE_COMPOSITOR, "compositor", "the compositor took", " to show it", ": ", "the compositor showed it late",
      "A game's or a video's buffer was ready in time, and was shown late.",
      "Check what else was on the screen or loading the phone, and that the app asks for the frame rate that it "
      "draws at.")

CAUSE(CAUSE_SHADER_COMPILE, "shader_compile", "spent", " on shader compilation", " in ", "shader compilation",
      "The render thread compiled shaders, as it does when an effect is first drawn after an install or an update.",
      "Use fewer kinds of shadows, clips and gradients on that screen, or draw them once beforehand. To measure a warm "
      "app, do not clear its shader cache.")
