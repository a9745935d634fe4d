pkg_check_modules(BRIDGE_LIBRARIES REQUIRED IMPORTED_TARGET GLOBAL libcurl libmicrohttpd zlib)

jankd_module(ctl RECURSE USES base model output recording transport PkgConfig::BRIDGE_LIBRARIES)
add_executable(jankctl main.c)
target_link_libraries(jankctl PRIVATE ctl)
install(TARGETS jankctl)
