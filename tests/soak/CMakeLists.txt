# Named like the real worker, so that a copy of jankd beside it starts this one.
add_executable(soak-worker main.c compositor.c)
target_link_libraries(soak-worker PRIVATE worker capture_android)
set_target_properties(soak-worker PROPERTIES OUTPUT_NAME jankd-android
                                             RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/soak)
