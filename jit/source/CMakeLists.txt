autotune_folder(source USES cache cuda SOURCES
  classifier.cpp constants.cpp declarations.cpp device_code.cpp edits.cpp footprint.cpp fragments.cpp headers.cpp
  includes.cpp outline.cpp overloads.cpp recipe.cpp sources.cpp standard_library.cpp tokens.cpp translation.cpp)
