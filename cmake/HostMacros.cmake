# Writes into FOLDER the macros that nvcc's host compiler, COMPILER, gives a source. The file "always" has those that
# every source gets, since nvcc includes these headers by itself. Each other file has what its headers add.
set(always_headers ctype.h limits.h stddef.h stdlib.h string.h time.h new stdio.h assert.h math.h cmath)
set(stdint_headers stdint.h)
set(float_headers float.h)
set(errno_headers errno.h)
set(param_headers sys/param.h)
set(posix_headers unistd.h fcntl.h signal.h fenv.h pthread.h sys/mman.h sys/stat.h sys/time.h inttypes.h wchar.h)
file(MAKE_DIRECTORY ${FOLDER})
set(known "")
foreach(group always stdint float errno posix param)
  set(flags ${always_headers} ${${group}_headers})
  list(TRANSFORM flags PREPEND -include)
  execute_process(COMMAND ${COMPILER} -x c++ -std=gnu++17 -dM -E ${flags} /dev/null
    OUTPUT_FILE ${FOLDER}/${group} COMMAND_ERROR_IS_FATAL ANY)
  # A CMake list cannot hold the few lines that have these marks, and device code has no use for them.
  file(STRINGS ${FOLDER}/${group} lines REGEX "^#define [^];[\\\\]*$")
  list(FILTER lines EXCLUDE REGEX "^#define (__cplusplus|__cpp_[a-z_]*|NULL|assert|alloca|va_[a-z]*)[ (]")
  list(REMOVE_ITEM lines "" ${known})
  list(APPEND known ${lines})
  list(SORT lines)
  list(JOIN lines "\n" text)
  file(WRITE ${FOLDER}/${group} "${text}\n")
endforeach()
