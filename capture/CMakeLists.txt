pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET GLOBAL zlib)

jankd_module(capture USES base model PkgConfig::ZLIB PkgConfig::ZSTD)
add_subdirectory(android)
add_subdirectory(ios)
add_subdirectory(files)
