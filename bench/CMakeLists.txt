hashring_dependency(memcached libmemcached/memcached.h memcached libmemcached-dev)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(hashring_bench ${sources})
set_target_properties(hashring_bench PROPERTIES OUTPUT_NAME hashring-bench)
target_include_directories(hashring_bench PRIVATE ${PROJECT_SOURCE_DIR}/src)
# Our side goes through the shared library. The static one lends the baselines our own hashes.
target_link_libraries(hashring_bench PRIVATE
  hashring::hashring hashring::static hashring_dependency::memcached Threads::Threads m)
