/* Reaching the file-size limit also raises SIGXFSZ, which by default would end the process. Whatever can make
 * a file longer goes between these two calls, which leave errno alone. */
#ifndef CUPRIC_FILE_POSIX_SIZE_LIMIT_H
#define CUPRIC_FILE_POSIX_SIZE_LIMIT_H

#include <stdbool.h>

/* Gives whether the thread had blocked the signal already. */
bool size_limit_mute(void);

/* Discards the signal, which only a failure can have raised. */
void size_limit_unmute(bool was_muted, bool has_failed);

#endif
