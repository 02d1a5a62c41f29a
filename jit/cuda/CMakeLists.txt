autotune_folder(cuda USES base SOURCES
  device.cpp diagnosis.cpp driver.cpp limits.cpp module.cpp shared_library.cpp target.cpp tensor_map.cpp texture.cpp
  toolkit.cpp)
