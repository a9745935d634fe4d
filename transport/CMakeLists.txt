pkg_check_modules(SQLITE REQUIRED IMPORTED_TARGET GLOBAL sqlite3)
pkg_check_modules(OPENSSL REQUIRED IMPORTED_TARGET GLOBAL openssl)
find_library(PAHO_LIBRARY paho-mqtt3as REQUIRED)

jankd_module(transport RECURSE USES base schemas model PkgConfig::SQLITE PkgConfig::OPENSSL ${PAHO_LIBRARY} pthread)
