/* What the blocks of one launch share, and the host threads that work on them. */
#ifndef CUPRIC_PTX_MACHINE_GRID_H
#define CUPRIC_PTX_MACHINE_GRID_H

#include "ptx/machine/machine.h"

/* False if the grid has stopped already, for lack of memory. Either way, grid_finish must follow. */
bool grid_start(ptx_grid *grid, const ptx_launch *launch, ptx_executor *execute);
/* Call it once every block and worker is gone. Frees the grid's memory, and returns what ptx_run does. */
cupric_status grid_finish(ptx_grid *grid);

/* A host thread calls these around the blocks that it runs. */
void worker_start(ptx_worker *worker, ptx_grid *grid);
void worker_finish(ptx_worker *worker);

#endif
