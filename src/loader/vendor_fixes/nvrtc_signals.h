/* During a process's first compilation, NVRTC 12 and 13.0 replace the handlers of SIGINT and SIGTERM with one
 * that exits with status 4. They put the program's back with signal(), which drops SA_SIGINFO and adds
 * SA_RESTART. Handlers belong to the whole process, so blocking the signals in the compiling thread would not
 * help. Instead NVRTC's own import of signal() is pointed at a function that leaves them alone. */
#ifndef CUPRIC_LOADER_VENDOR_FIXES_NVRTC_SIGNALS_H
#define CUPRIC_LOADER_VENDOR_FIXES_NVRTC_SIGNALS_H

/* `function` is any of NVRTC's. Call this before the first compilation. */
void nvrtc_signals_disarm(const void *function);

#endif
