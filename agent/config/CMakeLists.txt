jankd_module(config USES analysis recording transport capture_android capture_ios)
