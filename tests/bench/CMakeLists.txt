add_executable(simulated-rack simulated_rack.c)
target_link_libraries(simulated-rack PRIVATE history transport)
set_target_properties(simulated-rack PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/bench)
