add_subdirectory(unit)
if(NOT HASHRING_COMMAND)
  return()
endif()

add_executable(fleet-calls fleet/calls.c)
target_include_directories(fleet-calls PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fleet-calls PRIVATE hashring::fleet_static)

# Debian's Python, for which the packages that the tests import are installed.
find_program(HASHRING_PYTHON python3 HINTS /usr/bin REQUIRED)

file(GLOB_RECURSE system_tests CONFIGURE_DEPENDS system/test_*.py)
if(NOT HASHRING_PYTHON_MODULE)
  list(FILTER system_tests EXCLUDE REGEX "/test_(python[^/]*|core.py|specification.py|vectors.py)$")
endif()
foreach(file ${system_tests})
  get_filename_component(name ${file} NAME_WE)
  string(REPLACE test_ system. name ${name})
  add_test(NAME ${name} COMMAND ${HASHRING_PYTHON} -B -m pytest -q ${file})
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT HASHRING_BUILD=${PROJECT_BINARY_DIR} TIMEOUT 900)
endforeach()
