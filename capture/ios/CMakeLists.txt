pkg_check_modules(IOS REQUIRED IMPORTED_TARGET GLOBAL
    liblz4 libplist-2.0 libimobiledevice-1.0 openssl)
pkg_check_modules(LWIP REQUIRED IMPORTED_TARGET GLOBAL lwip)

# jankd itself calls only the finder and the file readers, which need no more than libplist and liblz4.
jankd_module(capture_ios RECURSE USES capture PkgConfig::IOS m)
target_link_libraries(capture_ios PRIVATE PkgConfig::LWIP)
