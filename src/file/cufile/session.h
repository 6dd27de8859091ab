/* The cuFile "driver": its use count, its settings, and the one lock over all of this folder's state.
 *
 * Stream callbacks take the lock, so it is never held across a call to CUDA or a transfer. */
#ifndef CUPRIC_FILE_CUFILE_SESSION_H
#define CUPRIC_FILE_CUFILE_SESSION_H

#include "file/cufile/result.h"
#include "file/cufile/settings.h"

/* Thread cancellation is disabled between these two. */
void session_lock(void);
void session_unlock(void);

static inline CUfileError_t session_unlock_after(CUfileError_t result) {
    session_unlock();
    return result;
}

#define LOCKED(call) (session_lock(), session_unlock_after(call))

/* Opens the driver if nobody has. */
CUfileError_t session_open_implicitly(void);

/* The rest need the lock. */

/* Sleeps without the lock until session_wake, or gives false at the deadline. */
bool session_wait(uint64_t deadline);
void session_wake(void);

bool session_is_open(void);
CUfileError_t session_require_open(void);

/* The settings in force while the driver is open, and otherwise those that have been set for the next
 * open. */
settings *session_settings(void);

#endif
