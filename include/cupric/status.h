/* Statuses, and the record that explains the latest failure. */
#ifndef CUPRIC_STATUS_H
#define CUPRIC_STATUS_H

#ifdef __cplusplus
#define CUPRIC_API extern "C" __attribute__((visibility("default")))
#else
#define CUPRIC_API __attribute__((visibility("default")))
#endif

/* Success is zero, so calls chain with `||`. New statuses go last. */
#define CUPRIC_STATUSES(X)                                                               \
    X(CUPRIC_OK)                                                                         \
    X(CUPRIC_INVALID_ARGUMENT)                                                           \
    X(CUPRIC_OUT_OF_MEMORY)     /* host memory */                                        \
    X(CUPRIC_UNSUPPORTED)       /* a valid request that this release cannot serve */     \
    X(CUPRIC_LIBRARY_NOT_FOUND) /* the message lists each place tried, and the remedy */ \
    X(CUPRIC_SYMBOL_NOT_FOUND)  /* the library is too old for this one call */           \
    X(CUPRIC_DRIVER_ERROR)      /* the code is a CUresult */                             \
    X(CUPRIC_NVRTC_ERROR)       /* the code is an nvrtcResult */                         \
    X(CUPRIC_SYSTEM_ERROR)      /* the code is an errno value */                         \
    X(CUPRIC_OUT_OF_RANGE)      /* a transfer runs past the end of its allocation */     \
    X(CUPRIC_INVALID_STATE)     /* the object, or the process, cannot do this now */     \
    X(CUPRIC_NVJITLINK_ERROR)   /* the code is an nvJitLinkResult */                     \
    X(CUPRIC_NVVM_ERROR)        /* the code is an nvvmResult */                          \
    X(CUPRIC_END_OF_FILE)       /* a range runs past the end of the file */

#define CUPRIC_ENUMERATOR(name) name,
typedef enum { CUPRIC_STATUSES(CUPRIC_ENUMERATOR) } cupric_status;
#undef CUPRIC_ENUMERATOR

/* The status's name, such as "CUPRIC_OK". Never null. */
CUPRIC_API const char *cupric_status_name(cupric_status status);

/* Each thread has one error record, written by every call that returns a status other than CUPRIC_OK.
 * Read it before the thread's next call into Cupric, other than to a release, destroy or getter function. */

/* What failed and why. Lent; never null. One line, unless it carries a compiler's log. */
CUPRIC_API const char *cupric_error_message(void);

/* The vendor's code or the errno value behind the failure, as its status says; otherwise 0. */
CUPRIC_API int cupric_error_code(void);

#endif
