/* Noticing that the program is ending, so that its cleaning up does not wait for ever behind a kernel. */
#ifndef CUPRIC_CPU_PROCESS_EXITING_H
#define CUPRIC_CPU_PROCESS_EXITING_H

#include <stdbool.h>

/* Once, before the rest. */
void exiting_configure(void);

/* For each thread that submits work. */
void exiting_watch_thread(void);

/* Whether `exit` has been called. */
bool exiting_process(void);

#endif
