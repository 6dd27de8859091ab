/* Detects that the process is exiting, so that its clean-up does not wait for ever behind a kernel. */
#ifndef CUPRIC_CPU_PROCESS_EXITING_H
#define CUPRIC_CPU_PROCESS_EXITING_H

#include <stdbool.h>

/* Call it once, before the rest. */
void exiting_configure(void);

/* Call it on each thread that submits work. On the main thread, it makes the exit known sooner. */
void exiting_watch_thread(void);

bool exit_was_called(void);

#endif
