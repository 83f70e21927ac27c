hashring_dependency(hiredis hiredis/hiredis.h hiredis libhiredis-dev)
hashring_dependency(ssl openssl/ssl.h ssl libssl-dev)
hashring_dependency(crypto openssl/err.h crypto libssl-dev)

# The engine is part of the command, not of libhashring.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(hashring_migrate STATIC ${sources})
target_include_directories(hashring_migrate PUBLIC ..)
target_link_libraries(hashring_migrate PUBLIC hashring::fleet_static hashring_dependency::jansson
  PRIVATE hashring_dependency::xxhash hashring_dependency::hiredis hashring_dependency::ssl
  hashring_dependency::crypto Threads::Threads m)
