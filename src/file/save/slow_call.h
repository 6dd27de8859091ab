/* Flushing a large file, and deleting it by closing its last descriptor, can take seconds, and no signal ends
 * either. So where there is an interruption, another thread makes the call, and is left to finish if need be.
 */
#ifndef CUPRIC_FILE_SAVE_SLOW_CALL_H
#define CUPRIC_FILE_SAVE_SLOW_CALL_H

#include "file/interruption.h"

/* Gives 0, or the errno value of `call`, which fails with -1; EINTR after an interruption. The error record
 * survives. */
int slow_call(int (*call)(int fd), int fd, interruption *interruption);

void slow_close(int fd, interruption *interruption);

#endif
