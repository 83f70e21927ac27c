# Builds the importable package into hashring/ here. setup.py uses this too.
find_program(HASHRING_PYTHON python3 HINTS /usr/bin REQUIRED)
set(Python3_EXECUTABLE ${HASHRING_PYTHON})
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

function(hashring_extension target name library)
  Python3_add_library(${target} MODULE ${ARGN})
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${name} SUFFIX .abi3.so C_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/hashring)
  target_compile_definitions(${target} PRIVATE Py_LIMITED_API=0x030B0000)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_link_libraries(${target} PRIVATE ${library})
  # The library inside stays private, so it cannot clash with another libhashring in the process.
  if(APPLE)
    target_link_options(${target} PRIVATE LINKER:-exported_symbol,_PyInit_${name})
  else()
    target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL)
    target_compile_options(${target} PRIVATE -fno-plt)
  endif()
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.c)
hashring_extension(hashring_python _hashring hashring::static ${sources})
if(TARGET hashring::fleet_static)
  file(GLOB sources CONFIGURE_DEPENDS fleet/*.c)
  hashring_extension(hashring_python_fleet _fleet hashring::fleet_static
    ${sources} arguments.c errors.c keys.c results.c)
endif()

foreach(file __init__.py _fleet.pyi _hashring.pyi py.typed)
  configure_file(hashring/${file} hashring/${file} COPYONLY)
endforeach()
