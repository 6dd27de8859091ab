/* Source and its options. A program never changes, so threads may share it and compile at once. */
#ifndef CUPRIC_PROGRAM_H
#define CUPRIC_PROGRAM_H

#include <cupric/code.h>
#include <stdbool.h>

typedef struct cupric_program cupric_program;

typedef enum {
    CUPRIC_LANGUAGE_CXX, /* NVRTC makes a cubin, PTX or LTO-IR of it; CUDA's headers are found if installed */
    CUPRIC_LANGUAGE_PTX, /* nvJitLink makes a cubin */
    CUPRIC_LANGUAGE_NVVM /* NVVM makes PTX or LTO-IR of its IR, which is text or bitcode */
} cupric_language;

typedef struct {
    const char *name;
    const void *data;
    size_t size;
} cupric_source;

typedef struct {
    size_t struct_size;
    const char *name;         /* for the compiler's messages */
    const char *arch;         /* such as "sm_90"; by default the current device's, which takes a driver */
    const char *const *flags; /* further options for the language's compiler, ending with a null */
    cupric_language language;
    /* The rest are for NVVM IR. */
    bool uses_libdevice;
    size_t source_size; /* for bitcode; text ends with a NUL */
    const cupric_source *extra_sources;
    size_t extra_source_count;
} cupric_program_options;

/* Copies the source, less a UTF-8 byte-order mark, and the options, which may be null. */
CUPRIC_API cupric_status cupric_program_create(const char *source, const cupric_program_options *options,
                                               cupric_program **program);

CUPRIC_API cupric_program *cupric_program_retain(cupric_program *program);
CUPRIC_API void cupric_program_release(cupric_program *program);

/* Blocks while the compiler runs; on failure the error message holds its log. `names` is null, or a list that
 * ends with a null, of C++ expressions such as "scale<float>" to instantiate and later look up. */
CUPRIC_API cupric_status cupric_program_compile(cupric_program *program, cupric_code_kind kind,
                                                const char *const *names, cupric_code **code);

/* Lends the nvrtcProgram, nvJitLinkHandle or nvvmProgram that the first compilation uses. */
CUPRIC_API cupric_status cupric_program_handle(cupric_program *program, void **handle);

typedef enum {
    CUPRIC_PCH_NOT_ASKED_FOR,
    CUPRIC_PCH_CREATED,
    CUPRIC_PCH_NOT_ATTEMPTED,
    CUPRIC_PCH_FAILED
} cupric_pch_status;

/* Whether the latest compilation made the precompiled header that the flags ask for. */
CUPRIC_API cupric_pch_status cupric_program_pch_status(const cupric_program *program);

CUPRIC_API cupric_language cupric_program_language(const cupric_program *program);

#endif
