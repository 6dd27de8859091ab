/* Compiled code. It is loaded into the driver on first use. Threads may share it. */
#ifndef CUPRIC_CODE_H
#define CUPRIC_CODE_H

#include <cupric/status.h>
#include <stddef.h>

typedef struct cupric_code cupric_code;

typedef enum {
    CUPRIC_CODE_CUBIN,
    CUPRIC_CODE_PTX,
    CUPRIC_CODE_FATBIN,
    /* These can only be linked. */
    CUPRIC_CODE_LTOIR,
    CUPRIC_CODE_OBJECT, /* a host object file that holds device code */
    CUPRIC_CODE_LIBRARY /* an archive of those */
} cupric_code_kind;

/* "cubin", "ptx" and so on. Null past the last kind. */
CUPRIC_API const char *cupric_code_kind_name(cupric_code_kind kind);

/* Copies the bytes, less a UTF-8 byte-order mark. `name`, which may be null, is for the linker's messages. */
CUPRIC_API cupric_status cupric_code_create(cupric_code_kind kind, const void *data, size_t size,
                                            const char *name, cupric_code **code);

/* The file is read when the code is loaded or linked, and not before. */
CUPRIC_API cupric_status cupric_code_open(cupric_code_kind kind, const char *path, cupric_code **code);

CUPRIC_API cupric_code *cupric_code_retain(cupric_code *code);
CUPRIC_API void cupric_code_release(cupric_code *code);

/* Lends the CUlibrary, loading the code if need be. It is unloaded when the code is released. */
CUPRIC_API cupric_status cupric_code_handle(cupric_code *code, void **handle);

/* Leaves the CUlibrary loaded when the code is released, for a caller that gives it to the driver's own
 * cuLibraryUnload. */
CUPRIC_API void cupric_code_disown_handle(cupric_code *code);

/* Lends the CUmodule for the current context, likewise. */
CUPRIC_API cupric_status cupric_code_module(cupric_code *code, void **module);

/* The address and size of a __device__ or __constant__ variable, in the current context. */
CUPRIC_API cupric_status cupric_code_variable(cupric_code *code, const char *name, void **address,
                                              size_t *size);

CUPRIC_API cupric_code_kind cupric_code_kind_of(const cupric_code *code);

/* Null and 0 for a file. The size of compiled PTX includes its final NUL. A cubin that was compiled or linked
 * here ends with a few lines of text, which hold the types of its kernels' parameters. */
CUPRIC_API const void *cupric_code_data(const cupric_code *code);
CUPRIC_API size_t cupric_code_size(const cupric_code *code);

/* The compiler's warnings, or the linker's remarks. Never null. */
CUPRIC_API const char *cupric_code_log(const cupric_code *code);

/* The symbol that a name expression given to the compiler stands for; any other name is returned as it is. */
CUPRIC_API const char *cupric_code_symbol(const cupric_code *code, const char *name);

#endif
