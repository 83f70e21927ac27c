add_library(example_store OBJECT quorum.c servers.c)
target_link_libraries(example_store PUBLIC hashring::fleet hashring_dependency::hiredis)

add_executable(sharded-client sharded_client.c)
target_link_libraries(sharded-client PRIVATE example_store)
add_executable(copy-keys copy_keys.c)
target_link_libraries(copy-keys PRIVATE example_store)
