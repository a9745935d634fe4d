jankd_module(output RECURSE USES base model)
include(page/embed.cmake)
