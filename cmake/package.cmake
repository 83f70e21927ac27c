# `cpack` makes a .deb, and the package_source target a tarball.
set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The hashring authors")
set(CPACK_PACKAGE_DESCRIPTION
  "The libhashring library, its development files and the hashring command.")
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION utils)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libcurl4) # loaded at run time, so not found by itself
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libyaml-dev") # for static linking

set(CPACK_SOURCE_GENERATOR TGZ)
set(CPACK_SOURCE_PACKAGE_FILE_NAME hashring-${PROJECT_VERSION})
set(CPACK_VERBATIM_VARIABLES ON)
# Anchored, since the checkout may itself lie under a folder with one of these names.
foreach(folder SOURCE BINARY)
  string(REGEX REPLACE "[][+.*?^$()|\\]" "\\\\\\0" ${folder} "${PROJECT_${folder}_DIR}")
endforeach()
set(CPACK_SOURCE_IGNORE_FILES
  "^${SOURCE}/(\\.git|build[^/]*|dist|\\.mypy_cache|[^/]*\\.egg-info)(/|$)" "/__pycache__/"
  "^${BINARY}/")
include(CPack)
