cmake_minimum_required(VERSION 3.18)
project(jankd VERSION 0.1.0 LANGUAGES C)

option(JANKD_AGENT "Build jankd; OFF leaves jankctl, which needs no phone library and no systemd" ON)
option(JANKD_TESTS "Build the unit tests; unless cross-compiled, everything then has ASan and UBSan" OFF)
option(JANKD_FUZZ "Build the libFuzzer targets (needs clang)" OFF)
option(JANKD_WERROR "Treat warnings as errors" OFF)

if(NOT JANKD_AGENT AND (JANKD_TESTS OR JANKD_FUZZ))
    message(FATAL_ERROR "JANKD_TESTS and JANKD_FUZZ need JANKD_AGENT")
endif()
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_FLAGS_RELEASE "-O2") # Assertions stay on: a wrong number is worse than a restart.
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bin)

include(GNUInstallDirs)
include(cmake/modules.cmake)
find_package(PkgConfig REQUIRED)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 JANKD_VERSION="${PROJECT_VERSION}")
add_compile_options(-Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes -Wvla -ffunction-sections)
add_link_options(LINKER:--as-needed LINKER:--gc-sections) # A worker loads only the libraries that it calls.
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 OR CMAKE_SIZEOF_VOID_P EQUAL 4)
    # For the same answers as on amd64: times go past 2038, and a * b + c is rounded twice.
    add_compile_definitions(_TIME_BITS=64)
    add_compile_options(-ffp-contract=off)
endif()
if(JANKD_WERROR)
    add_compile_options(-Werror)
endif()
if((JANKD_TESTS OR JANKD_FUZZ) AND NOT CMAKE_CROSSCOMPILING)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all)
    add_link_options(-fsanitize=address,undefined)
endif()
if(JANKD_FUZZ)
    add_compile_options(-fsanitize=fuzzer-no-link -UNDEBUG) # The checks of the targets are assertions.
endif()

add_custom_target(generated) # Sources made by the build; linters need them first.
set(folders base schemas analysis capture transport agent ctl systemd man completion tests/bench tests/limits tests/soak)
if(NOT JANKD_AGENT)
    list(REMOVE_ITEM folders capture agent systemd tests/bench tests/limits tests/soak)
endif()
foreach(folder ${folders})
    add_subdirectory(${folder})
endforeach()
install(DIRECTORY docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY deploy/ DESTINATION ${CMAKE_INSTALL_DATADIR}/jankd)

if(JANKD_TESTS OR JANKD_FUZZ)
    enable_testing()
    add_subdirectory(tests)
endif()
