jankd_module(model USES base)
