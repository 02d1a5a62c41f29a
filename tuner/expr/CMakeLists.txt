autotune_folder(expr USES base ALONE parser.cpp SOURCES
  arithmetic.cpp evaluator.cpp expression.cpp formula.cpp types.cpp value.cpp)
