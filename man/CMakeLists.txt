find_program(HASHRING_SCDOC scdoc)
if(NOT HASHRING_SCDOC OR CMAKE_CROSSCOMPILING)
  message(STATUS "No manual pages: they need scdoc, and a hashring command that runs here")
  return()
endif()

foreach(section 1 3 5)
  set(page ${CMAKE_CURRENT_BINARY_DIR}/hashring.${section})
  add_custom_command(OUTPUT ${page}
    COMMAND ${CMAKE_COMMAND} -DPROGRAM=$<TARGET_FILE:hashring_command> -DSCDOC=${HASHRING_SCDOC}
      -DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}/hashring.${section}.scd -DTARGET=${page}
      -P ${CMAKE_CURRENT_SOURCE_DIR}/write_page.cmake
    DEPENDS hashring_command hashring.${section}.scd write_page.cmake)
  list(APPEND pages ${page})
  if(HASHRING_INSTALL)
    install(FILES ${page} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
  endif()
endforeach()
add_custom_target(hashring_manual ALL DEPENDS ${pages})
