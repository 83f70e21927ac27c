# What `cmake --install` puts in place.
include(CMakePackageConfigHelpers)

install(FILES include/hashring.h TYPE INCLUDE)
install(FILES LICENSE README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(TARGETS hashring_core EXPORT hashring)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/hashring)
install(EXPORT hashring NAMESPACE hashring:: FILE hashring-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(hashring-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/hashring-config-version.cmake DESTINATION ${package_folder})

if(HASHRING_CORE_ONLY)
  return()
endif()

install(TARGETS hashring hashring_static EXPORT hashring)
# Paths are relative to the .pc file, so that it is right under any --prefix.
file(RELATIVE_PATH pkgconfig_to_include
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/hashring.pc.in hashring.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/hashring.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(TARGET hashring_fleet)
  install(FILES include/hashring-fleet.h TYPE INCLUDE)
  install(TARGETS hashring_fleet hashring_fleet_static EXPORT hashring)
  configure_file(cmake/hashring-fleet.pc.in hashring-fleet.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/hashring-fleet.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endif()

if(HASHRING_COMMAND)
  install(TARGETS hashring_command)
  install(FILES completion/hashring.bash RENAME hashring
    DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  # Debian's zsh looks in one folder under /usr, and in another under other prefixes.
  foreach(folder vendor-completions site-functions)
    install(FILES completion/_hashring DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/${folder})
  endforeach()
endif()
