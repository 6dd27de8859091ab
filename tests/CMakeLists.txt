# Each test_NAME.c under a folder here is one test program, called FOLDER_NAME. It declares what it needs in lines
# below its first comment, all optional:
#   // LINK: targets     what to link, if not just cupric
#   // SOURCES: globs    more source files, relative to this one
#   // DEVICE: cpu       run on the CPU device even where there is a GPU
#   // MARKERS: names    pytest's markers, which are CTest's labels too
# support/c_programs.py reads the same lines, so that pytest runs these programs beside the Python tests.

function(read_declaration source key result)
  file(STRINGS ${source} line REGEX "^// ${key}: ")
  if(line)
    string(REPLACE "// ${key}: " "" words "${line}")
    separate_arguments(words)
    set(${result} ${words} PARENT_SCOPE)
  endif()
endfunction()

function(add_test_program source)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  set(libraries cupric)
  set(patterns "")
  set(device auto)
  set(markers "")
  read_declaration(${source} LINK libraries)
  read_declaration(${source} SOURCES patterns)
  read_declaration(${source} DEVICE device)
  read_declaration(${source} MARKERS markers)

  string(REGEX REPLACE "/test_([^/]*)\\.c$" "/\\1" name ${source})
  string(REPLACE / _ name ${name})
  add_executable(${name} ${source})
  get_filename_component(folder ${source} DIRECTORY)
  foreach(pattern ${patterns})
    file(GLOB parts CONFIGURE_DEPENDS ${folder}/${pattern})
    target_sources(${name} PRIVATE ${parts})
  endforeach()
  target_compile_options(${name} PRIVATE $<$<CONFIG:Release>:-O1>) # more would take longer to build than it saves
  target_link_libraries(${name} PRIVATE cupric_settings m ${libraries})
  set_target_properties(${name} PROPERTIES ENABLE_EXPORTS ON) # some replace functions of the C library

  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT CUPRIC_DEVICE=${device} LABELS "${markers}")
endfunction()

file(GLOB_RECURSE sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS test_*.c)
foreach(source ${sources})
  add_test_program(${source})
endforeach()

# Libraries that tests put between Cupric and what it calls.
file(GLOB sources CONFIGURE_DEPENDS */preload/*.c)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_library(${name} SHARED ${source})
  target_link_libraries(${name} PRIVATE cupric_settings)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endforeach()

add_subdirectory(fuzz)
if(CUPRIC_INSTRUMENT AND CUPRIC_PYTHON)
  add_subdirectory(instrumented)
endif()
