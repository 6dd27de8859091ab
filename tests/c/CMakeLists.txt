# Each file here is one test program, with the files of the folder that has its name, if there is one.
# The start of its name says what it needs:
#   base_, image_   the objects of that layer
#   cpu_            the CPU device
#   file_           libcufile as well
#   anything else   libcupric, on the GPU if there is one
add_compile_options($<$<CONFIG:Release>:-O1>) # more would take longer to build than it saves
file(GLOB tests CONFIGURE_DEPENDS *.c)
foreach(source ${tests})
  get_filename_component(name ${source} NAME_WE)
  file(GLOB parts CONFIGURE_DEPENDS ${name}/*.c)
  add_executable(${name} ${source} ${parts})
  set_target_properties(${name} PROPERTIES ENABLE_EXPORTS ON)
  target_link_libraries(${name} PRIVATE cupric_settings m)
  if(name MATCHES "^base_")
    target_link_libraries(${name} PRIVATE cupric_base)
  elseif(name MATCHES "^image_")
    target_link_libraries(${name} PRIVATE cupric_base cupric_image)
  elseif(name MATCHES "^file_|^cpu_injected_faults$")
    target_link_libraries(${name} PRIVATE cupric cufile)
  else()
    target_link_libraries(${name} PRIVATE cupric)
  endif()

  add_test(NAME ${name} COMMAND ${name})
  if(name MATCHES "^cpu_")
    set_tests_properties(${name} PROPERTIES ENVIRONMENT CUPRIC_DEVICE=cpu)
  else()
    set_tests_properties(${name} PROPERTIES ENVIRONMENT CUPRIC_DEVICE=auto)
  endif()
endforeach()

# Libraries that tests put between Cupric and what it calls.
file(GLOB libraries CONFIGURE_DEPENDS preload/*.c)
foreach(source ${libraries})
  get_filename_component(name ${source} NAME_WE)
  add_library(${name} SHARED ${source})
  target_link_libraries(${name} PRIVATE cupric_settings)
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
endforeach()
