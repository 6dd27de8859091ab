# What outside projects find us by: a CMake package and pkg-config files. Both follow a prefix that is moved.

include(CMakePackageConfigHelpers)
set(folder ${CMAKE_INSTALL_LIBDIR}/cmake/cupric)
install(EXPORT cupric NAMESPACE cupric:: FILE cupricConfig.cmake DESTINATION ${folder})
write_basic_package_version_file(cupricConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/cupricConfigVersion.cmake DESTINATION ${folder})

function(cupric_pkg_config name library headers description)
  cmake_path(ABSOLUTE_PATH CMAKE_INSTALL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE libdir)
  cmake_path(ABSOLUTE_PATH headers BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX})
  cmake_path(RELATIVE_PATH headers BASE_DIRECTORY ${libdir})
  if(CUPRIC_PYTHON)
    # A wheel has no libNAME.so, and its folder is on nobody's library path.
    set(link "-l:lib${library}.so.0 -Wl,-rpath,\${libdir}")
  else()
    set(link -l${library})
  endif()
  configure_file(cmake/library.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

cupric_pkg_config(cupric cupric ${CMAKE_INSTALL_INCLUDEDIR} "The host side of CUDA, written in C")
cupric_pkg_config(cupric-cufile cufile ${CMAKE_INSTALL_INCLUDEDIR}/cupric/compat "Cupric's libcufile")
