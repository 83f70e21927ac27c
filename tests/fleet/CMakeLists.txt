add_executable(hashring_counter counter.c)
set_target_properties(hashring_counter PROPERTIES OUTPUT_NAME hashring-counter)
target_include_directories(hashring_counter PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(hashring_counter PRIVATE hashring::fleet_static hashring_dependency::hiredis)
