pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)

jankd_module(base USES m PkgConfig::JANSSON)
if(CMAKE_SIZEOF_VOID_P EQUAL 4)
    target_link_options(base INTERFACE LINKER:--undefined=gmtime_r) # Only libraries call old_time.c.
endif()
