# page.css and page.js become C strings, spelt in hex so that no character of them needs care.
function(embed file variable)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
    file(READ ${file} hex HEX)
    string(REGEX REPLACE "(..)" "\\\\x\\1" escaped ${hex})
    set(${variable} ${escaped} PARENT_SCOPE)
endfunction()
embed(${CMAKE_CURRENT_LIST_DIR}/page.css style)
embed(${CMAKE_CURRENT_LIST_DIR}/page.js script)

# The page's policy names its one script by a hash in base 64: two letters for three hex digits, less the padding.
file(SHA256 ${CMAKE_CURRENT_LIST_DIR}/page.js digest)
string(REGEX MATCHALL "..." groups ${digest}00)
set(letters ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/)
set(hash "")
foreach(group ${groups})
    foreach(part "/ 64" "% 64")
        math(EXPR index "0x${group} ${part}")
        string(SUBSTRING ${letters} ${index} 1 letter)
        string(APPEND hash ${letter})
    endforeach()
endforeach()
string(SUBSTRING ${hash} 0 43 hash)

file(CONFIGURE OUTPUT page_parts.c @ONLY CONTENT [[
#include "output/page/sections.h"
const char page_style[] = "@style@";
const char page_script[] = "@script@";
const char page_script_hash[] = "sha256-@hash@=";
]])
target_sources(output PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/page_parts.c)
