/* Compiled code. It is loaded into the driver on first use. Threads may share it. */
#ifndef CUPRIC_CODE_H
#define CUPRIC_CODE_H

#include <cupric/status.h>
#include <stddef.h>

typedef struct cupric_code cupric_code;

typedef enum { CUPRIC_CODE_CUBIN, CUPRIC_CODE_PTX } cupric_code_kind;

CUPRIC_API cupric_code *cupric_code_retain(cupric_code *code);
CUPRIC_API void cupric_code_release(cupric_code *code);

/* Lends the CUlibrary, loading the code if need be. */
CUPRIC_API cupric_status cupric_code_handle(cupric_code *code, void **handle);

/* PTX is text, and its size includes the final NUL. */
CUPRIC_API const void *cupric_code_data(const cupric_code *code);
CUPRIC_API size_t cupric_code_size(const cupric_code *code);

/* The compiler's warnings. Never null. */
CUPRIC_API const char *cupric_code_log(const cupric_code *code);

/* The symbol that a name expression given to the compiler stands for; any other name is returned as it is. */
CUPRIC_API const char *cupric_code_symbol(const cupric_code *code, const char *name);

#endif
