#ifndef CUPRIC_FILE_CUFILE_BATCH_H
#define CUPRIC_FILE_CUFILE_BATCH_H

/* After a fork, with the session's lock held. The child has none of the workers, so this cancels every
 * unfinished entry. */
void batch_reset_in_child(void);

#endif
