jankd_module(recordings USES config worker transport)
