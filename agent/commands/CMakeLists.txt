jankd_module(commands USES supervisor ctl report_output capture_files recording_writer)
