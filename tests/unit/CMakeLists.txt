hashring_dependency(cmocka cmocka.h cmocka libcmocka-dev)
hashring_dependency(md sha1.h md libmd-dev)
hashring_dependency(zlib zlib.h z zlib1g-dev)

file(GLOB tests CONFIGURE_DEPENDS test_*.c)
file(GLOB support CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM support ${tests})

# They pass no vector out of the file, so the calling convention does not matter.
set_source_files_properties(generic_lanes_32.c generic_lanes_64.c PROPERTIES COMPILE_OPTIONS -Wno-psabi)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC . ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(test_support PUBLIC TESTS_FOLDER="${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(test_support PUBLIC hashring::static hashring_dependency::cmocka
  hashring_dependency::zlib hashring_dependency::md Threads::Threads m)

foreach(file ${tests})
  get_filename_component(target ${file} NAME_WE)
  string(REPLACE test_ unit. name ${target})
  add_executable(${target} ${file})
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${target} PRIVATE test_support)
  add_test(NAME ${name} COMMAND ${target})
endforeach()

foreach(function malloc calloc realloc aligned_alloc free)
  target_link_options(test_allocation PRIVATE LINKER:--wrap=${function})
endforeach()
target_link_options(test_interface PRIVATE LINKER:--wrap=hr_find_scheme)
