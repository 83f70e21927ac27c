hashring_dependency(memcached libmemcached/memcached.h memcached libmemcached-dev)

# Apart, because it draws in static copies of the very lookups that are to be timed.
add_library(hashring_bench_phase SHARED phase.c)
target_include_directories(hashring_bench_phase PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(hashring_bench_phase PRIVATE hashring::fleet_static)

add_executable(hashring_bench_lanes lanes.c bench.c)
set_target_properties(hashring_bench_lanes PROPERTIES OUTPUT_NAME hashring-bench-lanes)
target_include_directories(hashring_bench_lanes PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(hashring_bench_lanes PRIVATE hashring::static m ${CMAKE_DL_LIBS})

file(GLOB sources CONFIGURE_DEPENDS *.c)
list(FILTER sources EXCLUDE REGEX "/(lanes|phase).c$")
add_executable(hashring_bench ${sources})
set_target_properties(hashring_bench PROPERTIES OUTPUT_NAME hashring-bench)
target_include_directories(hashring_bench PRIVATE ${PROJECT_SOURCE_DIR}/src)
# Our side goes through the shared library. The static one lends the baselines our own hashes.
# In another order, CMake would link the static one first.
target_link_libraries(hashring_bench PRIVATE hashring::fleet hashring_bench_phase hashring::hashring
  hashring::static hashring_dependency::memcached Threads::Threads m ${CMAKE_DL_LIBS})
