jankd_module(analyze USES analysis output capture_files recording_writer)
