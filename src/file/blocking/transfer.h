/* A transfer whose device memory is copied by the driver while the caller waits. */
#ifndef CUPRIC_FILE_BLOCKING_TRANSFER_H
#define CUPRIC_FILE_BLOCKING_TRANSFER_H

#include "file/engine.h"

/* As engine_run, with the driver as the copy back end. `memory` comes from engine_locate. */
cupric_status blocking_transfer(const transfer *request, const memory_info *memory, size_t *done);

#endif
