jankd_module(worker USES analysis capture recording_writer transport)

foreach(platform android ios)
    add_executable(jankd-${platform} ${platform}_main.c)
    target_link_libraries(jankd-${platform} PRIVATE worker capture_${platform})
    install(TARGETS jankd-${platform} DESTINATION ${CMAKE_INSTALL_LIBEXECDIR}/jankd)
endforeach()
