# page.css becomes a C string, spelt in hex so that no character of it needs care.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${CMAKE_CURRENT_LIST_DIR}/page.css)
file(READ ${CMAKE_CURRENT_LIST_DIR}/page.css hex HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" escaped ${hex})
file(CONFIGURE OUTPUT page_style.c @ONLY CONTENT [[
#include "output/page/sections.h"
const char page_style[] = "@escaped@";
]])
target_sources(output PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page_style.c)
