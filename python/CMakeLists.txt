# Builds the importable package into hashring/ here. setup.py uses this too.
find_program(HASHRING_PYTHON python3 HINTS /usr/bin REQUIRED)

# The interpreter is asked directly, since FindPython3 knows free-threaded builds only from CMake 3.30.
execute_process(COMMAND ${HASHRING_PYTHON} -c [[
from sysconfig import get_config_var as config, get_path
print(get_path("include"), config("Py_GIL_DISABLED") or 0, config("EXT_SUFFIX"), sep=";", end="")]]
  OUTPUT_VARIABLE answers COMMAND_ERROR_IS_FATAL ANY)
list(POP_FRONT answers python_include is_free_threaded suffix)
if(NOT EXISTS ${python_include}/Python.h)
  message(FATAL_ERROR "hashring needs Python's headers; on Debian, install python3-dev")
endif()
# One build on the stable ABI serves every version that has a GIL. The others have no such ABI.
if(NOT is_free_threaded)
  set(suffix .abi3.so)
  add_compile_definitions(Py_LIMITED_API=0x030B0000)
endif()

function(hashring_extension target name library)
  add_library(${target} MODULE ${ARGN})
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} SUFFIX ${suffix} C_VISIBILITY_PRESET hidden
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/hashring)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(${target} SYSTEM PRIVATE ${python_include})
  target_link_libraries(${target} PRIVATE ${library})
  # The library inside stays private, so it cannot clash with another libhashring in the process.
  if(APPLE)
    target_link_options(${target} PRIVATE
      LINKER:-exported_symbol,_PyInit_${name} LINKER:-undefined,dynamic_lookup)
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
    ${sources} arguments.c errors.c key_batch.c keys.c results.c)
endif()

foreach(file __init__.py _fleet.pyi _hashring.pyi py.typed)
  configure_file(hashring/${file} hashring/${file} COPYONLY)
endforeach()
