pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)

jankd_module(base USES m PkgConfig::JANSSON)
