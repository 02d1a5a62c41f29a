autotune_folder(select USES measure search SOURCES
  envelope.cpp guard.cpp history.cpp knowledge.cpp lessons.cpp portfolio.cpp selector.cpp)
