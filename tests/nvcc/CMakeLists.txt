# nvcc judges what sources mean. Each test skips where there is no nvcc on the path.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
set(judge ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/judge.py $<TARGET_FILE:autotune_cli>)
add_test(NAME Nvcc.AgreesOnASample COMMAND ${judge} --corpus 4 --seeds 0 5)
add_test(NAME Nvcc.AgreesOnTheCorpusAndManyGeneratedSources COMMAND ${judge} --corpus --seeds 5 200)
set_tests_properties(Nvcc.AgreesOnASample Nvcc.AgreesOnTheCorpusAndManyGeneratedSources
  PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900 PROCESSORS 2)
set_tests_properties(Nvcc.AgreesOnTheCorpusAndManyGeneratedSources PROPERTIES LABELS slow)
