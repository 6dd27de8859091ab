/* The calls on an open file in the forms that load_save.c needs. Each interruption may be null. */
#ifndef CUPRIC_FILE_API_FILE_H
#define CUPRIC_FILE_API_FILE_H

#include "file/interruption.h"
#include "file/plan.h"

const char *file_path(const cupric_file *file);

/* As own_mapping_refuse. */
cupric_status file_refuse_own_mapping(const cupric_file *file, bool is_write, const transfer_plan *plan);

/* As the public calls of these names, but they can be interrupted. The file must not have been committed. */
cupric_status file_read(cupric_file *file, extent bytes, interruption *interruption, size_t *count);
cupric_status file_write(cupric_file *file, extent bytes, interruption *interruption);
cupric_status file_flush(cupric_file *file, interruption *interruption);
cupric_status file_commit(cupric_file *file, bool flushes, interruption *interruption);
cupric_status file_close(cupric_file *file, interruption *interruption);

#endif
