# nvcc judges what sources mean. Each test skips where there is no nvcc on the path.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(judge ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/judge.py $<TARGET_FILE:autotune_cli>)
add_test(NAME Nvcc.AgreesOnTheCorpusAndAFewGeneratedSources COMMAND ${judge} --corpus --seeds 0 10)
add_test(NAME Nvcc.AgreesOnManyGeneratedSources COMMAND ${judge} --seeds 10 200)
set_tests_properties(Nvcc.AgreesOnTheCorpusAndAFewGeneratedSources Nvcc.AgreesOnManyGeneratedSources
  PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900 PROCESSORS 2)
set_tests_properties(Nvcc.AgreesOnManyGeneratedSources PROPERTIES LABELS slow)
