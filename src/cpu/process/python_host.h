/* Queries the CPython interpreter that hosts the process, if there is one: a C library cannot tell from
 * outside what its SIGINT handler does, or that it is shutting down. Its functions are found by dlsym, so
 * nothing links to it. With no Python, each answer is false. */
#ifndef CUPRIC_CPU_PROCESS_PYTHON_HOST_H
#define CUPRIC_CPU_PROCESS_PYTHON_HOST_H

#include <stdbool.h>

/* Call it once, before the rest. */
void python_host_configure(void);

/* Whether the calling thread belongs to a Python that is freeing its objects, after its `atexit` functions.
 */
bool python_host_is_finalizing(void);

/* These two take the GIL, so the caller must hold none of our locks. */

/* Whether this is the main thread of a `python` command whose program has ended, as by sys.exit. */
bool python_host_has_left_program(void);

/* Whether SIGINT has Python's default handler, which will raise KeyboardInterrupt. */
bool python_host_raises_on_ctrl_c(void);

#endif
