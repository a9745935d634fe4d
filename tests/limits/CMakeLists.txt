get_property(modules GLOBAL PROPERTY JANKD_MODULES)
add_executable(read-message read_message.c)
target_link_libraries(read-message PRIVATE ${modules})
set_target_properties(read-message PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/limits)
