cmake_minimum_required(VERSION 3.20)
file(STRINGS python/cupric/__init__.py version REGEX "^__version__")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(cupric VERSION ${version} LANGUAGES C)

option(CUPRIC_PYTHON "Build the Python package, and install everything inside it" OFF)
option(CUPRIC_TESTS "Build the C tests, examples and benchmarks" ON)
option(CUPRIC_WERROR "Treat warnings as errors" OFF)
set(CUPRIC_INSTRUMENT "" CACHE STRING "For testing: address, thread, coverage or fuzz")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

if(CUPRIC_PYTHON)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
  set(CMAKE_INSTALL_LIBDIR cupric/lib)
  set(CMAKE_INSTALL_INCLUDEDIR cupric/include)
else()
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter)
  include(GNUInstallDirs)
endif()
find_package(Threads REQUIRED)
if(CUPRIC_INSTRUMENT)
  include(cmake/instrumentation.cmake)
endif()

# Generated code

set(generated ${PROJECT_BINARY_DIR}/generated)
file(GLOB descriptions CONFIGURE_DEPENDS api/*.api)
file(GLOB generator CONFIGURE_DEPENDS tools/*.py)
list(TRANSFORM descriptions REPLACE ".*/(.*)\\.api" "${generated}/\\1_api.h" OUTPUT_VARIABLE generated_headers)
add_custom_command(
  OUTPUT ${generated_headers} ${generated}/cufile_declarations.h ${generated}/python_tables.c
         ${generated}/cython_tables.c
  COMMAND Python::Interpreter -B ${PROJECT_SOURCE_DIR}/tools/generate.py ${generated}
  DEPENDS ${descriptions} ${generator}
  COMMENT "Generating from api/"
  VERBATIM)
add_custom_target(cupric_generated DEPENDS ${generated_headers})

# What all of our own code is built with

add_library(cupric_settings INTERFACE)
add_dependencies(cupric_settings cupric_generated)
target_include_directories(cupric_settings INTERFACE include src ${PROJECT_BINARY_DIR})
target_compile_definitions(cupric_settings INTERFACE _GNU_SOURCE)
target_compile_options(cupric_settings INTERFACE -Wall -Wextra $<$<BOOL:${CUPRIC_WERROR}>:-Werror>)
target_link_libraries(cupric_settings INTERFACE Threads::Threads ${CMAKE_DL_LIBS})

# Our libraries own threads and thread-exit handlers, so they are never unloaded.
function(cupric_shared_library target)
  set_target_properties(${target} PROPERTIES
    SOVERSION 0 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib INSTALL_RPATH "$ORIGIN")
  target_link_options(${target} PRIVATE LINKER:-z,nodelete LINKER:--as-needed)
  if(CUPRIC_PYTHON)
    set(links NAMELINK_SKIP) # a wheel cannot hold a symbolic link
  else()
    set_target_properties(${target} PROPERTIES VERSION ${PROJECT_VERSION})
  endif()
  install(TARGETS ${target} ${ARGN} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} ${links})
endfunction()

# Libraries

file(GLOB sources CONFIGURE_DEPENDS src/base/*.c)
add_library(cupric_base OBJECT ${sources})
target_link_libraries(cupric_base PRIVATE cupric_settings)

file(GLOB sources CONFIGURE_DEPENDS src/image/*.c)
add_library(cupric_image OBJECT ${sources})
target_link_libraries(cupric_image PRIVATE cupric_settings)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/ptx/*.c)
add_library(cupric_ptx OBJECT ${sources})
target_link_libraries(cupric_ptx PRIVATE cupric_settings)
# Each PTX instruction rounds once, in the mode that it names.
target_compile_options(cupric_ptx PRIVATE -ffp-contract=off -frounding-math -fno-math-errno -Wmissing-prototypes)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/loader/*.c src/core/*.c src/file/*.c)
add_library(cupric SHARED ${sources} $<TARGET_OBJECTS:cupric_base> $<TARGET_OBJECTS:cupric_image>)
target_link_libraries(cupric PRIVATE cupric_settings)
target_include_directories(cupric INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
configure_file(cmake/exports.map.in exports.map @ONLY)
target_link_options(cupric PRIVATE LINKER:--version-script=${PROJECT_BINARY_DIR}/exports.map)
cupric_shared_library(cupric EXPORT cupric)
install(DIRECTORY include/cupric DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})

add_library(cufile SHARED src/shim/libcufile.c)
target_link_libraries(cufile PRIVATE cupric cupric_settings)
target_include_directories(cufile INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/cupric/compat>)
cupric_shared_library(cufile EXPORT cupric)
install(FILES ${generated}/cufile_declarations.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/cupric/compat)

include(cmake/packages.cmake)
add_subdirectory(src/cpu)

# The stand-in for the driver has a folder of its own, so that only a program that asks for it gets it.
add_library(cuda SHARED src/shim/libcuda.c)
target_link_libraries(cuda PRIVATE cupric_cpu cupric_settings)
target_link_options(cuda PRIVATE LINKER:-Bsymbolic)
set(stand_in_folder ${CMAKE_INSTALL_LIBDIR}/cupric-cpu)
set_target_properties(cuda PROPERTIES
  SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/cupric-cpu INSTALL_RPATH "$ORIGIN/.."
  BUILD_WITH_INSTALL_RPATH ON) # or the copy below would lead back to the build
install(TARGETS cuda LIBRARY DESTINATION ${stand_in_folder} NAMELINK_SKIP)
# A copy serves the linker, and programs that open this name.
install(PROGRAMS $<TARGET_FILE:cuda> DESTINATION ${stand_in_folder} RENAME libcuda.so)

if(CUPRIC_PYTHON)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/python/*.c)
  # Each source file gets a header, from its `///` declarations.
  list(TRANSFORM sources REPLACE ".*/src/(python/.*)\\.c$" "${generated}/\\1.h" OUTPUT_VARIABLE wrappers)
  set(c_api ${generated}/python/c_api.c ${generated}/python/c_api.h ${generated}/python/c_api_classes.h)
  file(GLOB own_api CONFIGURE_DEPENDS api/cupric/*.api include/cupric/*.h tools/extension/*.py)
  add_custom_command(
    OUTPUT ${c_api} ${wrappers}
    COMMAND Python::Interpreter -B ${PROJECT_SOURCE_DIR}/tools/generate.py --extension ${generated}
    DEPENDS ${own_api} ${sources} ${generator}
    COMMENT "Generating the extension's wrappers"
    VERBATIM)
  add_custom_target(cupric_generated_extension DEPENDS ${c_api})
  add_dependencies(cupric_generated cupric_generated_extension)

  Python_add_library(_native MODULE WITH_SOABI ${sources} ${generated}/python_tables.c ${generated}/python/c_api.c)
  target_link_libraries(_native PRIVATE cupric cupric_settings)
  # Thunks read each argument out of a word of another type.
  target_compile_options(_native PRIVATE -fno-strict-aliasing -fno-plt)
  set_target_properties(_native PROPERTIES INSTALL_RPATH "$ORIGIN/lib")
  install(TARGETS _native DESTINATION cupric)

  Python_add_library(_cython MODULE WITH_SOABI src/cython/module.c ${generated}/cython_tables.c)
  target_link_libraries(_cython PRIVATE cupric cupric_settings)
  set_target_properties(_cython PROPERTIES INSTALL_RPATH "$ORIGIN/lib")
  install(TARGETS _cython DESTINATION cupric)

  install(DIRECTORY python/ DESTINATION . PATTERN __pycache__ EXCLUDE)

  # Made afresh by every build, so that a module that is gone leaves no stub behind.
  set(stubs ${PROJECT_BINARY_DIR}/stubs)
  add_custom_target(cupric_stubs ALL
    COMMAND ${CMAKE_COMMAND} -E rm -rf ${stubs}
    COMMAND Python::Interpreter -B ${PROJECT_SOURCE_DIR}/tools/generate.py --package ${stubs}
    COMMENT "Generating the package's stubs and Python source"
    VERBATIM)
  install(DIRECTORY ${stubs}/ DESTINATION cupric)
endif()

if(CUPRIC_TESTS)
  foreach(name histogram launch link graph)
    add_executable(${name} examples/${name}.c)
    target_link_libraries(${name} PRIVATE cupric)
  endforeach()
  file(GLOB benchmarks CONFIGURE_DEPENDS bench/*.c)
  foreach(source ${benchmarks})
    get_filename_component(name ${source} NAME_WE)
    add_executable(bench_${name} bench/${name}.c)
    target_link_libraries(bench_${name} PRIVATE cupric cupric_settings)
  endforeach()

  enable_testing()
  add_subdirectory(tests)
endif()
