hashring_dependency(xxhash xxhash.h "" libxxhash-dev)

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS
  platform/*.c base/*.c hash/*.c members/*.c placement/*.c balance/*.c scheme/*.c ring/*.c)
file(GLOB other_sources CONFIGURE_DEPENDS threads/*.c analysis/*.c format/*.c report/*.c)
# A lookup is a few cache lines of code, so where it starts shows in its time.
set_source_files_properties(placement/partitions.c placement/residues.c placement/points/find.c
  placement/points/lists.c ring/lookup.c threads/reader.c PROPERTIES COMPILE_OPTIONS -falign-functions=64)

# A static library hides even the public names, so that a module which links it exports none.
function(hashring_library name type)
  add_library(${name} ${type} ${ARGN})
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden
    DEFINE_SYMBOL HASHRING_EXPORTS VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
  target_include_directories(${name} PRIVATE . ${HASHRING_xxhash_INCLUDE} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  # Peers' point counts depend on each floating-point step being rounded as written.
  target_compile_options(${name} PRIVATE
    -fno-fast-math -ffp-contract=off $<$<NOT:$<PLATFORM_ID:Darwin>>:-fno-semantic-interposition>)
  target_compile_definitions(${name} PRIVATE $<$<NOT:$<STREQUAL:${type},SHARED>>:HASHRING_HIDDEN>)
  target_link_libraries(${name} PRIVATE m $<$<PLATFORM_ID:Windows>:ws2_32>)
endfunction()

hashring_library(hashring_core_objects OBJECT ${core_sources})
if(BUILD_SHARED_LIBS)
  hashring_library(hashring_core SHARED ${core_sources})
else()
  hashring_library(hashring_core STATIC $<TARGET_OBJECTS:hashring_core_objects>)
endif()
set_target_properties(hashring_core PROPERTIES OUTPUT_NAME hashring-core EXPORT_NAME core)
add_library(hashring::core ALIAS hashring_core)
if(HASHRING_CORE_ONLY)
  return()
endif()

hashring_dependency(yaml yaml.h yaml libyaml-dev)
hashring_library(hashring_static STATIC $<TARGET_OBJECTS:hashring_core_objects> ${other_sources})
set_target_properties(hashring_static PROPERTIES OUTPUT_NAME hashring EXPORT_NAME static)
add_library(hashring::static ALIAS hashring_static)
set(libraries hashring_static)
if(BUILD_SHARED_LIBS OR NOT DEFINED BUILD_SHARED_LIBS)
  hashring_library(hashring SHARED ${core_sources} ${other_sources})
  list(APPEND libraries hashring)
else()
  add_library(hashring INTERFACE)
  target_link_libraries(hashring INTERFACE hashring_static)
endif()
add_library(hashring::hashring ALIAS hashring)
cmake_path(GET HASHRING_yaml_LIBRARY PARENT_PATH yaml_folder)
foreach(library ${libraries})
  target_include_directories(${library} PRIVATE ${HASHRING_yaml_INCLUDE})
  # By name, so that the user's linker finds its own copy, shared or static.
  target_link_libraries(${library} PRIVATE
    $<BUILD_INTERFACE:-L${yaml_folder}> -lyaml ${CMAKE_THREAD_LIBS_INIT})
endforeach()
