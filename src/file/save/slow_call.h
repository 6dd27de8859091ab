/* Flushing a large file can take seconds, and so can deleting one by closing its last descriptor. No signal
 * interrupts either. So if the caller has an interruption, another thread makes the call. When interrupted,
 * the caller returns and leaves that thread to finish. */
#ifndef CUPRIC_FILE_SAVE_SLOW_CALL_H
#define CUPRIC_FILE_SAVE_SLOW_CALL_H

#include "file/interruption.h"

/* `call` fails as a system call does. Gives 0, its errno value, or EINTR after an interruption. The error
 * record is kept. */
int slow_call(int (*call)(int fd), int fd, interruption *interruption);

void slow_close(int fd, interruption *interruption);

#endif
