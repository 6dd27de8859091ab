/* The registered files, buffers and streams. Everything here needs the session's lock. */
#ifndef CUPRIC_FILE_CUFILE_REGISTRY_H
#define CUPRIC_FILE_CUFILE_REGISTRY_H

#include "file/cufile/result.h"
#include "file/posix/descriptor.h"

typedef struct {
    file_ref ref;
    size_t transfers; /* queued or running */
    bool is_deregistering;
} registered_file;

/* Lent while the lock is held; null if the handle is not registered. */
registered_file *registry_file(CUfileHandle_t handle);

/* Between these two, deregistering the file waits and the driver cannot be closed. */
void registry_begin_transfer(registered_file *file);
void registry_end_transfer(registered_file *file);
bool registry_has_transfers(void);

/* For use at exit. From now on, deregistering a file does not wait for its transfers. */
void registry_stop_waiting(void);

/* After a fork. The child has none of the threads and streams that would end the transfers, so this forgets
 * them. */
void registry_reset_in_child(void);

/* 0 if no buffer is registered at `base`. */
size_t registry_buffer_length(const void *base);

CUfileError_t registry_add_stream(CUstream stream, unsigned flags);
CUfileError_t registry_remove_stream(CUstream stream);

/* 0 if the stream is not registered. */
unsigned registry_stream_flags(CUstream stream);

void registry_clear(void);

#endif
