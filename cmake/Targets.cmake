# Settings of every target of the project. None of them reaches its users.
add_library(autotune_settings INTERFACE)
target_include_directories(autotune_settings INTERFACE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(autotune_settings SYSTEM INTERFACE
  ${AUTOTUNE_cuda_INCLUDE} ${AUTOTUNE_nvrtc_INCLUDE} ${AUTOTUNE_TOML_INCLUDE} ${AUTOTUNE_CEREAL_INCLUDE})
target_compile_definitions(autotune_settings INTERFACE
  AUTOTUNE_VERSION="${PROJECT_VERSION}" BOOST_JSON_NO_LIB BOOST_JSON_STATIC_LINK)
target_compile_options(autotune_settings INTERFACE
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffunction-sections
  -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized>  # Both misfire inside libstdc++ 12.
  $<$<BOOL:${AUTOTUNE_WERROR}>:-Werror>)
target_link_options(autotune_settings INTERFACE LINKER:--gc-sections)
target_link_libraries(autotune_settings INTERFACE Boost::headers Threads::Threads ${CMAKE_DL_LIBS})

if(AUTOTUNE_SANITIZE)
  add_compile_options(-fsanitize=${AUTOTUNE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${AUTOTUNE_SANITIZE})
else()
  # Clang leaves a sanitizer's symbols in a shared library for the program to define.
  set(AUTOTUNE_NO_UNDEFINED LINKER:--no-undefined)
endif()

# What base/fmt.cpp must instantiate differs between releases of fmt.
if(fmt_VERSION_MAJOR EQUAL 9)
  add_library(autotune_fmt STATIC base/fmt.cpp)
  target_include_directories(autotune_fmt SYSTEM PUBLIC
    $<TARGET_PROPERTY:fmt::fmt-header-only,INTERFACE_INCLUDE_DIRECTORIES>)
  target_compile_options(autotune_fmt PRIVATE -ffunction-sections)
  target_link_libraries(autotune_settings INTERFACE autotune_fmt)
else()
  target_link_libraries(autotune_settings INTERFACE fmt::fmt-header-only)
endif()

# Clang's sanitizer builds share one precompiled header. Other builds have none, so a missing #include shows there.
if(AUTOTUNE_SANITIZE AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
  # The header serves only units with the same code model, and ccache needs it free of time stamps.
  add_compile_options(-fPIC "SHELL:-Xclang -fno-pch-timestamp")
  file(CONFIGURE OUTPUT headers.cpp CONTENT "")
  add_library(autotune_headers OBJECT ${PROJECT_BINARY_DIR}/headers.cpp)
  target_link_libraries(autotune_headers PRIVATE autotune_settings)
  target_precompile_headers(autotune_headers PRIVATE
    <algorithm> <chrono> <cmath> <deque> <filesystem> <fstream> <functional> <future> <map> <memory> <optional>
    <random> <set> <span> <sstream> <thread> <variant> <vector> <boost/json.hpp> <fmt/format.h>)
endif()

# Compiles the given files of the current folder as one unit. Most of a build's time goes to parsing the same
# headers, so this cuts it, and that of the linter, to a third.
function(autotune_unit target group)
  target_sources(${target} PRIVATE ${ARGN})
  set_source_files_properties(${ARGN} PROPERTIES UNITY_GROUP ${group})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  if(TARGET autotune_headers)
    target_precompile_headers(${target} REUSE_FROM autotune_headers)
  endif()
endfunction()

# Makes the current folder the static library autotune_NAME. USES names the folders that it stands on. Its SOURCES are
# compiled as one unit, and each file of ALONE, which has heavy headers of its own, by itself.
function(autotune_folder name)
  cmake_parse_arguments(PARSE_ARGV 1 folder "" "" "USES;ALONE;SOURCES")
  add_library(autotune_${name} STATIC ${folder_ALONE})
  autotune_unit(autotune_${name} ${name} ${folder_SOURCES})
  list(TRANSFORM folder_USES PREPEND autotune_)
  target_link_libraries(autotune_${name} PUBLIC ${folder_USES})
endfunction()

# Defines `std::span<const EmbeddedFile> ${function}()` in `target`, from the given text files.
function(autotune_embed target function)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${function}.cpp)
  add_custom_command(OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DFUNCTION=${function} "-DFILES=${ARGN}" -DOUTPUT=${output} -P ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    DEPENDS ${ARGN} ${PROJECT_SOURCE_DIR}/cmake/Embed.cmake
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()
