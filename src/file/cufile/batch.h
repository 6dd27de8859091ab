#ifndef CUPRIC_FILE_CUFILE_BATCH_H
#define CUPRIC_FILE_CUFILE_BATCH_H

/* With the session's lock. The threads that served the batches are gone, so what is unfinished is cancelled.
 */
void batch_reset_in_child(void);

#endif
