jankd_module(output RECURSE EXCLUDE "^report/" USES base model)
include(page/embed.cmake)
add_subdirectory(report)
