# The library holds the runtime API too, and names itself as that runtime's driver.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c ../runtime/*.c)
add_library(cupric_cpu SHARED ${sources})
target_link_libraries(cupric_cpu PRIVATE cupric_ptx cupric_image cupric_base cupric_settings m)
# A misspelt entry point has no prototype.
target_compile_options(cupric_cpu PRIVATE -Wmissing-prototypes)
target_link_options(cupric_cpu PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
cupric_shared_library(cupric_cpu)
