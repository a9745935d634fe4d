/* The sources of frames, in the order of Source in schemas/jankd.proto: SOURCE(constant, name, abilities, ...). The
 * rest is part of a struct source_kind. */
SOURCE(SOURCE_FRAMETIMELINE, "frametimeline", KNOWS_COUNTS | KNOWS_THREADS | HOLDS_BACK_FRAMES,
       .origin = "FrameTimeline, from Android 12",
       .tells = "which frames missed, by the platform's own verdict, and whether app or compositor was late")
SOURCE(SOURCE_SLICES, "slices",
       KNOWS_FRAMES | KNOWS_MISSED | KNOWS_OVERRUN | KNOWS_THREADS | ESTIMATES_MISSED | SEES_ONLY_APP,
       .origin = "doFrame and DrawFrame slices of an Android trace",
       .tells = "which frames missed, as an estimate from their slices and the measured refresh period",
       .cannot_tell = "when frames reached the screen, or whether the compositor was late: no FrameTimeline")
SOURCE(SOURCE_FRAMESTATS, "framestats", KNOWS_FRAMES | KNOWS_MISSED | KNOWS_OVERRUN | SEES_ONLY_APP | KEEPS_FEW_ROWS,
       .origin = "`dumpsys gfxinfo framestats`", .tells = TELLS_MISSED,
       .no_cause = "its row lacks the marks between the stages")
SOURCE(SOURCE_BUFFER_EVENTS, "buffer_events", KNOWS_FRAMES | FILLS_IN_LAYERS | HOLDS_BACK_FRAMES,
       .origin = "SurfaceFlinger's buffer events in an Android trace", .tells = TELLS_PACE, .cannot_tell = NO_DEADLINES)
SOURCE(SOURCE_LATENCY, "latency", KNOWS_FRAMES | FILLS_IN_LAYERS, .origin = "`dumpsys SurfaceFlinger --latency`",
       .tells = TELLS_PACE, .cannot_tell = NO_DEADLINES)
SOURCE(SOURCE_SIGNPOSTS, "signposts", KNOWS_FRAMES | KNOWS_MISSED | SEES_WHOLE_SCREEN | CHAINS_FRAMES,
       .origin = "an iPhone's frame signposts", .tells = TELLS_MISSED, .no_cause = "its signposts do not tell")
SOURCE(SOURCE_TABLE, "table", KNOWS_FRAMES | LISTS_INTERVALS, .origin = "a list of frame times or present times",
       .tells = TELLS_PACE, .cannot_tell = NO_DEADLINES)
SOURCE(SOURCE_GRAPHICS_GAUGE, "graphics_gauge", SEES_WHOLE_SCREEN | READS_FPS, .origin = "an iPhone's FPS gauge",
       .tells = "FPS once a second, where 60 means \"60 or more\"",
       .cannot_tell = "frame times or missed frames: no per-frame source was recorded")
