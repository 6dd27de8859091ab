/* Occupancy as compute capability 9.0 has it. Only a cooperative launch or a cluster really runs more than
 * one block at a time on each core. */
#ifndef CUPRIC_CPU_CODE_OCCUPANCY_H
#define CUPRIC_CPU_CODE_OCCUPANCY_H

#include "cpu/code/function.h"

/* How many blocks one multiprocessor holds. `threads` is not 0. */
unsigned occupancy_blocks(const function *self, size_t threads, size_t dynamic_shared_bytes);

/* The block size, up to `limit`, that keeps most threads busy, and how many such blocks a multiprocessor
 * holds. `shared_for` is null, or overrides `shared_bytes`. */
void occupancy_best_block(const function *self, CUoccupancyB2DSize shared_for, size_t shared_bytes,
                          size_t limit, int *block_size, int *block_count);

/* The dynamic shared memory that each of so many blocks may have on one multiprocessor. */
size_t occupancy_shared_bytes(const function *self, unsigned blocks);

#endif
