/* CUDA C++ source and its options. A program never changes, so threads may share it and compile at once. */
#ifndef CUPRIC_PROGRAM_H
#define CUPRIC_PROGRAM_H

#include <cupric/code.h>

typedef struct cupric_program cupric_program;

typedef struct {
    size_t struct_size;
    const char *name;         /* for the compiler's messages */
    const char *arch;         /* such as "sm_90"; by default the current device's, which takes a driver */
    const char *const *flags; /* further NVRTC options, ending with a null */
} cupric_program_options;

/* Copies the source and the options, which may be null. */
CUPRIC_API cupric_status cupric_program_create(const char *source, const cupric_program_options *options,
                                               cupric_program **program);

CUPRIC_API cupric_program *cupric_program_retain(cupric_program *program);
CUPRIC_API void cupric_program_release(cupric_program *program);

/* Blocks while NVRTC runs; on failure the error message holds its log. `names` is null, or a list that ends
 * with a null, of C++ expressions such as "scale<float>" to instantiate and later look up. */
CUPRIC_API cupric_status cupric_program_compile(const cupric_program *program, cupric_code_kind kind,
                                                const char *const *names, cupric_code **code);

#endif
