/* Writing the calling thread's error record. */
#ifndef CUPRIC_BASE_ERROR_H
#define CUPRIC_BASE_ERROR_H

#include <cupric/status.h>

/* Exported for our own extension and shims, but no part of the public API. */
#define CUPRIC_PRIVATE __attribute__((visibility("default")))

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

/* The arguments may refer to the current message. Keeps errno. */
void error_record(int code, const char *format, ...) PRINTF_LIKE(2);

/* Record a failure and evaluate to its status. Macros, so that analysers can see the status. */
#define FAIL_WITH_CODE(status, code, ...) (error_record(code, __VA_ARGS__), (status))
#define FAIL(status, ...) FAIL_WITH_CODE(status, 0, __VA_ARGS__)
#define FAIL_NO_MEMORY() FAIL(CUPRIC_OUT_OF_MEMORY, "%s: out of host memory", __func__)

/* As error_record, with ": " and the text of errno value `code` appended. */
void error_record_system(int code, const char *format, ...) PRINTF_LIKE(2);
#define FAIL_SYSTEM(code, ...) (error_record_system(code, __VA_ARGS__), CUPRIC_SYSTEM_ERROR)

/* Returns from the enclosing function if `call` fails. */
#define TRY(call)                      \
    do {                               \
        cupric_status tried_ = (call); \
        if (tried_ != CUPRIC_OK)       \
            return tried_;             \
    } while (0)

/* Returns from the enclosing function if a pointer argument is null. */
#define REQUIRE(argument)                                                                \
    do {                                                                                 \
        if (!(argument))                                                                 \
            return FAIL(CUPRIC_INVALID_ARGUMENT, "%s: %s is null", __func__, #argument); \
    } while (0)

/* An error record that has been moved out of its thread, to keep it across clean-up calls or to pass it to
 * another thread. */
typedef struct {
    int code;
    char *message;
} saved_error;

/* Moves the calling thread's record out. Each saved error must be restored or discarded. */
saved_error error_save(void);
void error_restore(saved_error saved);
void error_discard(saved_error saved);

#endif
