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
target_link_libraries(autotune_settings INTERFACE Boost::headers fmt::fmt-header-only Threads::Threads ${CMAKE_DL_LIBS})

if(AUTOTUNE_SANITIZE)
  add_compile_options(-fsanitize=${AUTOTUNE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${AUTOTUNE_SANITIZE})
endif()

# Compiles the given files of the current folder as one unit. Most of a build's time goes to parsing the same
# headers, so this cuts it, and that of the linter, to a third.
function(autotune_unit target group)
  target_sources(${target} PRIVATE ${ARGN})
  set_source_files_properties(${ARGN} PROPERTIES UNITY_GROUP ${group})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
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
