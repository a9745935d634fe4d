add_subdirectory(config)
add_subdirectory(worker)
add_subdirectory(supervisor)
add_subdirectory(commands)

add_executable(jankd main.c)
target_link_libraries(jankd PRIVATE commands supervisor)
install(TARGETS jankd)
