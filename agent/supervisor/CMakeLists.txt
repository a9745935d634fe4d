pkg_check_modules(SYSTEMD REQUIRED IMPORTED_TARGET GLOBAL libsystemd)
jankd_module(supervisor USES config history recording worker analysis output transport PkgConfig::SYSTEMD)

file(RELATIVE_PATH workers ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBEXECDIR}/jankd)
target_compile_definitions(supervisor PRIVATE WORKERS_FROM_BINDIR="${workers}")
