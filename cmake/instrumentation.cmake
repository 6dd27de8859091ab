# Builds for finding faults, which the Makefile's WITH= chooses among.

set(flags_address -fsanitize=address,undefined -fno-sanitize-recover=all)
set(flags_thread -fsanitize=thread)
set(flags_coverage --coverage)
set(flags_fuzz ${flags_address} -fsanitize=fuzzer-no-link)
if(NOT DEFINED flags_${CUPRIC_INSTRUMENT})
  message(FATAL_ERROR "CUPRIC_INSTRUMENT must be address, thread, coverage or fuzz")
endif()

set(CMAKE_BUILD_TYPE None)
add_compile_options(${flags_${CUPRIC_INSTRUMENT}} -g1 -fno-omit-frame-pointer)
add_compile_definitions(__AVX2__) # so that src/ptx/machine/simd.h compiles each loop once, not for two processors
add_link_options(${flags_${CUPRIC_INSTRUMENT}})
if(CUPRIC_INSTRUMENT STREQUAL coverage)
  add_compile_options(-O0 -fprofile-update=atomic)
  add_library(cupric_counters OBJECT tests/instrumented/counters.c)
  link_libraries($<BUILD_INTERFACE:cupric_counters>)
else()
  add_compile_options(-Og)
endif()
if(CUPRIC_INSTRUMENT STREQUAL thread AND CMAKE_C_COMPILER_ID STREQUAL GNU)
  add_compile_options(-Wno-tsan) # it does not model the fences with which PTX's own are run
endif()
