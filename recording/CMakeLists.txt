pkg_check_modules(ZSTD REQUIRED IMPORTED_TARGET GLOBAL libzstd)

jankd_module(recording USES base model transport PkgConfig::ZSTD)
if(JANKD_AGENT)
    add_subdirectory(writer)
endif()
