# `cpack` in the build folder makes a .deb and a tarball of the installed tree.
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The autotune project")
set(CPACK_PACKAGE_VENDOR "The autotune project")
set(CPACK_PACKAGE_DESCRIPTION "The autotune command, and a library that launches tuned kernels from C++ and C.
An NVIDIA driver and NVRTC 12 or 13 are looked for at run time.")
set(CPACK_PACKAGE_FILE_NAME autotune-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_RESOURCE_FILE_LICENSE ${PROJECT_SOURCE_DIR}/LICENSE)
set(CPACK_STRIP_FILES ON)
set(CPACK_SOURCE_GENERATOR "")

# Depends is what the binaries link. The driver and NVRTC come under too many package names, or from none.
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
include(CPack)
