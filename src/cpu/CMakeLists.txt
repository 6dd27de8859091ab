file(GLOB sources CONFIGURE_DEPENDS ../image/*.c)
add_library(cupric_image OBJECT ${sources})
target_link_libraries(cupric_image PRIVATE cupric_settings)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_library(cupric_cpu SHARED ${sources})
target_link_libraries(cupric_cpu PRIVATE cupric_image cupric_base cupric_settings m)
# Each PTX instruction rounds once, in the mode that it names. A misspelt entry point has no prototype.
target_compile_options(cupric_cpu PRIVATE -ffp-contract=off -frounding-math -fno-math-errno -Wmissing-prototypes)
target_link_options(cupric_cpu PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
cupric_shared_library(cupric_cpu)
