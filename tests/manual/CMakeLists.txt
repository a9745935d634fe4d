get_property(modules GLOBAL PROPERTY JANKD_MODULES)
add_executable(write-reference write_reference.c)
target_link_libraries(write-reference PRIVATE ${modules})
set_target_properties(write-reference PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/manual)
