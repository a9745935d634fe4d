pkg_check_modules(ARCHIVE REQUIRED libarchive) # For its headers: it is loaded when a file needs it.

jankd_module(capture_files USES capture capture_android capture_ios ${CMAKE_DL_LIBS})
target_include_directories(capture_files SYSTEM PRIVATE ${ARCHIVE_INCLUDE_DIRS})
