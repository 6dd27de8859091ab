/* Statistics. Everything here needs the session's lock, and counts nothing while they are off. */
#ifndef CUPRIC_FILE_CUFILE_STATS_H
#define CUPRIC_FILE_CUFILE_STATS_H

#include "file/cufile/io.h"

void stats_begin_session(void);
bool stats_are_on(void);

/* `counter` is a member of CUfileStatsLevel1_t. */
#define STATS_COUNT(counter, is_ok) stats_count_at(offsetof(CUfileStatsLevel1_t, counter), is_ok)
void stats_count_at(size_t offset, bool is_ok);

void stats_buffer_added(const memory_info *memory, size_t length, bool is_ok);
void stats_buffer_removed(const memory_info *memory, size_t length);

/* Counts a blocking or stream-ordered transfer. */
void stats_transfer(const io_request *request);

/* `entries` is 0 for a submission that was refused. */
void stats_batch_submitted(size_t entries, uint64_t nanoseconds);
void stats_batch_entry(const io_request *request);
void stats_batch_completed(uint64_t nanoseconds);

#endif
