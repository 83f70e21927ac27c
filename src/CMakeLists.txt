hashring_dependency(xxhash xxhash.h "" libxxhash-dev)
hashring_dependency(yaml yaml.h yaml libyaml-dev)
hashring_dependency(md sha1.h md libmd-dev)

file(GLOB sources CONFIGURE_DEPENDS */*.c)
list(FILTER sources EXCLUDE REGEX "/migrate/[^/]*$")
add_library(hashring_objects OBJECT ${sources})
set_target_properties(hashring_objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden)
target_include_directories(hashring_objects PRIVATE . ../include)
target_link_libraries(hashring_objects PRIVATE
  hashring_dependency::xxhash hashring_dependency::yaml hashring_dependency::md)
# Peers' point counts depend on each floating-point step being rounded as written.
target_compile_options(hashring_objects PRIVATE
  -fno-fast-math -ffp-contract=off -fno-semantic-interposition)
# A lookup is a few cache lines of code, so where it starts shows in its time.
set_source_files_properties(ring/lookup.c ring/replicas.c ring/shared.c PROPERTIES
  COMPILE_OPTIONS -falign-functions=64)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  set_source_files_properties(hash/md5_lanes_avx2.c PROPERTIES COMPILE_OPTIONS -mavx2)
endif()

add_library(hashring SHARED $<TARGET_OBJECTS:hashring_objects>)
add_library(hashring_static STATIC $<TARGET_OBJECTS:hashring_objects>)
set_target_properties(hashring PROPERTIES
  VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
set_target_properties(hashring_static PROPERTIES OUTPUT_NAME hashring EXPORT_NAME static)
cmake_path(GET HASHRING_yaml_LIBRARY PARENT_PATH yaml_folder)
cmake_path(GET HASHRING_md_LIBRARY PARENT_PATH md_folder)
foreach(library hashring hashring_static)
  target_include_directories(${library} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  # By name, so that the user's linker finds its own copies, shared or static.
  target_link_libraries(${library} PRIVATE $<BUILD_INTERFACE:-L${yaml_folder}>
    $<BUILD_INTERFACE:-L${md_folder}> -lyaml -lmd m ${CMAKE_THREAD_LIBS_INIT})
endforeach()
add_library(hashring::hashring ALIAS hashring)
add_library(hashring::static ALIAS hashring_static)
