hashring_dependency(jansson jansson.h jansson libjansson-dev)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(hashring_command ${sources})
set_target_properties(hashring_command PROPERTIES OUTPUT_NAME hashring)
target_include_directories(hashring_command PRIVATE .)
target_link_libraries(hashring_command PRIVATE hashring_migrate hashring::fleet_static
  hashring_dependency::jansson m)
