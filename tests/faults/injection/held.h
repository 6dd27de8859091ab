/* What our libraries have taken from the system and from NVIDIA's, and not given back. */
#ifndef CUPRIC_TESTS_FAULTS_HELD_H
#define CUPRIC_TESTS_FAULTS_HELD_H

#include <stdbool.h>

/* Threads that nobody has joined or detached. The detached ones are kept for reuse; one of those that is
 * stuck shows as a hang, or as memory that only its stack leads to. */
long held_joinable_threads(void);

/* What a compiler or the driver still holds for us, such as "stream", or null. `libraries` is how many
 * loaded libraries may remain. */
const char *held_vendor_object(long libraries, bool is_reset);

/* Whether the fault made a context seem to be gone. What it held must then be left alone. */
bool held_context_was_denied(void);

#endif
