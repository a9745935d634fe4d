jankd_module(capture_android RECURSE USES capture anl)
