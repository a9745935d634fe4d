# The pages take their commands and options from the programs' own tables, so the programs must run here.
if(JANKD_TESTS OR JANKD_FUZZ OR (CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR))
    return()
endif()

foreach(program jankd jankctl)
    if(TARGET ${program})
        set(page ${CMAKE_CURRENT_BINARY_DIR}/${program}.1)
        add_custom_command(
            OUTPUT ${page}
            COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/generate.sh ${CMAKE_CURRENT_SOURCE_DIR}/${program}.1.in ${page}
                    ${CMAKE_CROSSCOMPILING_EMULATOR} $<TARGET_FILE:${program}>
            DEPENDS ${program} ${program}.1.in generate.sh
            VERBATIM)
        add_custom_target(${program}_man ALL DEPENDS ${page})
        install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
    endif()
endforeach()
