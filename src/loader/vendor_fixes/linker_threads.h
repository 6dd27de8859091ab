/* nvJitLink 13.0 keeps a thread-local pointer into each linker that a thread has created or added to. If
 * another thread completes or destroys that linker, as a garbage collector may, the first thread's next link
 * crashes. So every call that changes a linker is forwarded to one worker thread, which stays with that
 * linker until it is destroyed. Calls that only read a result run on the caller's thread.
 *
 * The threads are base/runner's. Their reuse matters here: nvJitLink leaks 16 KiB for each thread that has
 * ever called it. */
#ifndef CUPRIC_LOADER_VENDOR_FIXES_LINKER_THREADS_H
#define CUPRIC_LOADER_VENDOR_FIXES_LINKER_THREADS_H

#include "loader/libraries/functions.h"

/* Gives a wrapper of `function` if it is one of those calls, and otherwise `function` itself. */
any_function linker_threads_wrap(symbol_id symbol, any_function function);

#endif
