# The examples, command lines and links of README.md and docs/.
add_test(NAME Manual.examples COMMAND python3 -B ${CMAKE_CURRENT_SOURCE_DIR}/check.py
  --bin $<TARGET_FILE_DIR:autotune_cli> --cuda-include ${AUTOTUNE_cuda_INCLUDE})
set_tests_properties(Manual.examples PROPERTIES TIMEOUT 600)
