# With HASHRING_FUZZ these are libFuzzer programs; otherwise they are tests that replay the corpus.
foreach(format ring twemproxy ketama nginx haproxy envoy cassandra redis-cluster)
  add_executable(fuzz-${format} fuzz_format.c)
  set_target_properties(fuzz-${format} PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_compile_definitions(fuzz-${format} PRIVATE FORMAT="${format}")
  target_include_directories(fuzz-${format} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(fuzz-${format} PRIVATE hashring::static)
  target_link_options(fuzz-${format} PRIVATE LINKER:--wrap=malloc)
  if(HASHRING_FUZZ)
    target_link_options(fuzz-${format} PRIVATE -fsanitize=fuzzer)
  else()
    target_sources(fuzz-${format} PRIVATE replay.c)
    add_test(NAME corpus.${format}
      COMMAND fuzz-${format} ${CMAKE_CURRENT_SOURCE_DIR}/corpus/${format})
  endif()
endforeach()
