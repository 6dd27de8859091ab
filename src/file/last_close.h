/* Closing a file that has no name left deletes it, which can take seconds and cannot be interrupted. */
#ifndef CUPRIC_FILE_LAST_CLOSE_H
#define CUPRIC_FILE_LAST_CLOSE_H

#include "file/interruption.h"

/* Closes `fd`. After an interruption, it leaves another thread to finish. The error record survives. */
void last_close(int fd, interruption *interruption);

#endif
