/* The registered files, buffers and streams. Everything here needs the session's lock. */
#ifndef CUPRIC_FILE_CUFILE_REGISTRY_H
#define CUPRIC_FILE_CUFILE_REGISTRY_H

#include "file/cufile/result.h"
#include "file/descriptor.h"

/* Lent while the lock is held; null if the handle is not registered. */
const file_ref *registry_file(CUfileHandle_t handle);

/* 0 if no buffer is registered at `base`. */
size_t registry_buffer_length(const void *base);

CUfileError_t registry_add_stream(CUstream stream, unsigned flags);
CUfileError_t registry_remove_stream(CUstream stream);

/* 0 if the stream is not registered. */
unsigned registry_stream_flags(CUstream stream);

void registry_clear(void);

#endif
