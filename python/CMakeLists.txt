# Builds the importable package into hashring/ here. setup.py uses this too.
find_program(HASHRING_PYTHON python3 HINTS /usr/bin REQUIRED)
set(Python3_EXECUTABLE ${HASHRING_PYTHON})
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

file(GLOB sources CONFIGURE_DEPENDS *.c)
Python3_add_library(hashring_python MODULE ${sources})
set_target_properties(hashring_python PROPERTIES
  OUTPUT_NAME _hashring SUFFIX .abi3.so C_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/hashring)
target_compile_definitions(hashring_python PRIVATE Py_LIMITED_API=0x030B0000)
target_include_directories(hashring_python PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(hashring_python PRIVATE hashring::static)
# The library inside stays private, so it cannot clash with another libhashring in the process.
if(APPLE)
  target_link_options(hashring_python PRIVATE LINKER:-exported_symbol,_PyInit__hashring)
else()
  target_link_options(hashring_python PRIVATE LINKER:--exclude-libs,ALL)
  target_compile_options(hashring_python PRIVATE -fno-plt)
endif()

foreach(file __init__.py _hashring.pyi py.typed)
  configure_file(hashring/${file} hashring/${file} COPYONLY)
endforeach()
