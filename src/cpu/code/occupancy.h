/* Occupancy as compute capability 9.0 has it. Only a cooperative launch or a cluster really runs more than
 * one block at a time on each core. */
#ifndef CUPRIC_CPU_CODE_OCCUPANCY_H
#define CUPRIC_CPU_CODE_OCCUPANCY_H

#include "cpu/code/module.h"

/* On one multiprocessor. `threads` is not 0. */
unsigned occupancy_blocks(const function *self, size_t threads, size_t dynamic_shared_bytes);

#endif
