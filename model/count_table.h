/* The counts of frames: COUNT(name, the ability without which it is unknown, whether `frame` counts, help). The name
 * is its member of struct frame_counts, its JSON key and its field of FrameCounts in schemas/jankd.proto. */
COUNT(total, KNOWS_FRAMES, true, "All frames.")
COUNT(unfinished, KNOWS_FRAMES, frame->unfinished, "Those that had not ended when the capture did.")
COUNT(drawn, KNOWS_FRAMES, frame->drawn, "Those that carried a new picture.")
COUNT(judged, KNOWS_FRAMES, frame->verdict != VERDICT_UNKNOWN, "Those with a verdict. `missed` is a share of these.")
COUNT(overrun_positive, KNOWS_OVERRUN, frame_overrun_ns(frame) > 0, "Those that ended after their deadline.")
COUNT(missed, KNOWS_MISSED, frame->verdict == VERDICT_MISSED, "Those that were shown late, or never.")
COUNT(app, KNOWS_JANK_TYPES, (frame->jank_type & JANK_MASK_APP) != 0, "Those that the app made late.")
COUNT(compositor, KNOWS_JANK_TYPES, (frame->jank_type & JANK_MASK_COMPOSITOR) != 0, "Those that the compositor did.")
COUNT(dropped, KNOWS_DROPS, frame_was_dropped(frame), "Those that were never shown.")
