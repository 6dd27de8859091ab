/* nvJitLink 13.0 keeps a thread-local pointer into each linker that a thread has made or added to. If another
 * thread completes or destroys that linker, as a garbage collector may, the first one's next link crashes. So
 * each linker has a home, a thread of ours on which those calls run, whoever makes them. A new thread for
 * each call would do too, but nvJitLink never frees 16 KiB of each. */
#ifndef CUPRIC_LOADER_VENDOR_FIXES_LINKER_THREADS_H
#define CUPRIC_LOADER_VENDOR_FIXES_LINKER_THREADS_H

#include "loader/symbols.h"

/* The stand-in for one of those calls, and otherwise `function` itself. */
any_function linker_homes_wrap(symbol_id symbol, any_function function);

#endif
