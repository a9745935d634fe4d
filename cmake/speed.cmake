# Options that speed up decoding and analysis. Builds for debugging and unit tests do without.
include(CheckCCompilerFlag)
include(CheckIPOSupported)

# An event passes through four modules on its way.
check_ipo_supported(RESULT has_lto LANGUAGES C)
if(has_lto AND NOT DEFINED CMAKE_INTERPROCEDURAL_OPTIMIZATION)
    set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)
endif()

if(NOT CMAKE_C_COMPILER_ID STREQUAL GNU)
    return()
endif()

# Reading a small struct as one vector stalls when its fields have only just been written.
add_compile_options(-fno-tree-slp-vectorize)

# On x86, `rep stos` takes longer to start than the C library takes to clear a frame.
check_c_compiler_flag(-mstringop-strategy=libcall HAS_STRINGOP_STRATEGY)
if(HAS_STRINGOP_STRATEGY)
    add_compile_options(-mstringop-strategy=libcall)
endif()
