/* A block as something that can be run, suspended, and resumed on any host thread. One ptx_block is reused
 * for many of a grid's blocks in turn, so that their memory and constants are set up only once. */
#ifndef CUPRIC_PTX_MACHINE_BLOCK_H
#define CUPRIC_PTX_MACHINE_BLOCK_H

#include "ptx/machine/machine.h"

typedef enum {
    BLOCK_FINISHED,
    BLOCK_WAITING, /* some of its threads spin or sleep, perhaps for another block. Run it again later */
    BLOCK_FAULTED, /* the grid has stopped, through this block's fault or for another reason */
} ptx_block_state;

/* Null after stopping the grid. */
ptx_block *block_create(ptx_grid *grid, uint32_t multiprocessor);
void block_destroy(ptx_block *block);

/* Makes a new or finished ptx_block the grid's block of that number. Blocks are numbered cluster by cluster.
 */
void block_assign(ptx_block *block, uint64_t number);

/* Runs the block on the calling thread, whose worker this is, until it finishes or had better let others run.
 */
ptx_block_state block_run(ptx_block *block, ptx_worker *worker);

#endif
