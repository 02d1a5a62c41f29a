autotune_folder(parse USES problem SOURCES code.cpp parsed_source.cpp preprocess.cpp)
