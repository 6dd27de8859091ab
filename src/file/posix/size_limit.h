/* A write that reaches the file-size limit raises SIGXFSZ, which by default ends the process. Put any call
 * that can make a file longer between these two, so that it only fails with EFBIG. Both keep errno. */
#ifndef CUPRIC_FILE_POSIX_SIZE_LIMIT_H
#define CUPRIC_FILE_POSIX_SIZE_LIMIT_H

#include <stdbool.h>

/* Blocks the signal, and gives whether the thread had blocked it already. */
bool size_limit_mute(void);

/* Discards the signal that a failed call may have raised, and unblocks it. */
void size_limit_unmute(bool was_muted, bool has_failed);

#endif
