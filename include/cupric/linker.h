/* Linking code of any kind, with nvJitLink. Threads that share a linker take turns. */
#ifndef CUPRIC_LINKER_H
#define CUPRIC_LINKER_H

#include <cupric/code.h>

typedef struct cupric_linker cupric_linker;

typedef struct {
    size_t struct_size;
    const char *arch;         /* such as "sm_90"; by default the current device's, which takes a driver */
    const char *const *flags; /* further options, such as "-lto", ending with a null */
} cupric_linker_options;

/* `options` may be null. */
CUPRIC_API cupric_status cupric_linker_create(const cupric_linker_options *options, cupric_linker **linker);

CUPRIC_API cupric_linker *cupric_linker_retain(cupric_linker *linker);
CUPRIC_API void cupric_linker_release(cupric_linker *linker);

/* These two block, and on failure the error message holds the log. */

/* The linker keeps the code alive. */
CUPRIC_API cupric_status cupric_linker_add(cupric_linker *linker, cupric_code *code);

/* Gives a cubin or, with the flags "-lto" and "-ptx", PTX. Nothing can be added afterwards, and a linker
 * whose inputs have failed to link cannot try again. The result knows the name expressions of the inputs. */
CUPRIC_API cupric_status cupric_linker_link(cupric_linker *linker, cupric_code_kind kind, cupric_code **code);

typedef enum { CUPRIC_LOG_INFO, CUPRIC_LOG_ERRORS } cupric_log_kind;

/* A copy of the log so far, to be given to free(). */
CUPRIC_API cupric_status cupric_linker_log(cupric_linker *linker, cupric_log_kind kind, char **text);

/* The nvJitLinkHandle. */
CUPRIC_API void *cupric_linker_handle(const cupric_linker *linker);

#endif
