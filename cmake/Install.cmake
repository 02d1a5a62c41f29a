# No installed file names the prefix, so the tree can be moved. The library finds its worker in ../bin or ../../bin.
include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/autotune)
set(generated ${PROJECT_BINARY_DIR}/package)

install(TARGETS autotune EXPORT autotune)
install(TARGETS autotune_cli autotune_worker)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/autotune TYPE INCLUDE)
install(FILES ${PROJECT_SOURCE_DIR}/LICENSE TYPE DOC RENAME copyright)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md TYPE DOC)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs TYPE DOC)
install(FILES ${PROJECT_SOURCE_DIR}/cli/shells/autotune.bash
  DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME autotune)
install(FILES ${PROJECT_SOURCE_DIR}/cli/shells/autotune.zsh
  DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions RENAME _autotune)

# The notices of what is linked in, where the system keeps them as Debian does.
foreach(library libcereal libeigen3 libfmt libtomlplusplus libxxhash libzstd zlib1g)
  if(EXISTS /usr/share/doc/${library}-dev/copyright)
    file(REAL_PATH /usr/share/doc/${library}-dev/copyright notice)
    install(FILES ${notice} DESTINATION ${CMAKE_INSTALL_DOCDIR}/third-party RENAME ${library})
  endif()
endforeach()

install(EXPORT autotune NAMESPACE autotune:: FILE autotune-targets.cmake DESTINATION ${package_folder})
write_basic_package_version_file(${generated}/autotune-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${CMAKE_CURRENT_LIST_DIR}/autotune-config.cmake ${generated}/autotune-config-version.cmake
  DESTINATION ${package_folder})

file(RELATIVE_PATH pc_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
file(RELATIVE_PATH pc_bin ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_BINDIR})
configure_file(${CMAKE_CURRENT_LIST_DIR}/autotune.pc.in ${generated}/autotune.pc @ONLY)
install(FILES ${generated}/autotune.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
