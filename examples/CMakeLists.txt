add_executable(sharded-client sharded_client.c)
target_link_libraries(sharded-client PRIVATE
  hashring::hashring hashring_dependency::hiredis Threads::Threads)
