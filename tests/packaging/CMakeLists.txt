# Each test is a function of run.sh. They use what is built here from a folder outside the checkout.
set(environment
  BUILD=${PROJECT_BINARY_DIR} VERSION=${PROJECT_VERSION} LIBDIR=${CMAKE_INSTALL_LIBDIR}
  CC=${CMAKE_C_COMPILER} CXX=${CMAKE_CXX_COMPILER} CMAKE_CXX_COMPILER_LAUNCHER=${CMAKE_CXX_COMPILER_LAUNCHER}
  CMAKE_GENERATOR=${CMAKE_GENERATOR} CUDA_INCLUDE=${AUTOTUNE_cuda_INCLUDE} NVRTC_INCLUDE=${AUTOTUNE_nvrtc_INCLUDE}
  STAND_IN=$<TARGET_FILE:autotune_stand_in>)
foreach(name find_package pkg_config fetch_content examples exports deb tarball)
  add_test(NAME Packaging.${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/run.sh ${name})
  set_tests_properties(Packaging.${name} PROPERTIES
    ENVIRONMENT "${environment}" LABELS "packaging;slow" SKIP_RETURN_CODE 77 TIMEOUT 900)
endforeach()
set_tests_properties(Packaging.find_package PROPERTIES LABELS packaging)  # It checks the install on every change.
set_tests_properties(Packaging.fetch_content PROPERTIES COST 1000)  # The longest, so it starts first.
