pkg_check_modules(BRIDGE_LIBRARIES REQUIRED IMPORTED_TARGET GLOBAL libcurl libmicrohttpd zlib)
pkg_check_modules(CTL_ZSTD REQUIRED IMPORTED_TARGET GLOBAL libzstd)

jankd_module(ctl RECURSE USES base model output transport PkgConfig::CTL_ZSTD PkgConfig::BRIDGE_LIBRARIES)
add_executable(jankctl main.c)
target_link_libraries(jankctl PRIVATE ctl)
install(TARGETS jankctl)
