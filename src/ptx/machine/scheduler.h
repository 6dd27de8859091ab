/* Sharing a grid's blocks out among host threads. */
#ifndef CUPRIC_PTX_MACHINE_SCHEDULER_H
#define CUPRIC_PTX_MACHINE_SCHEDULER_H

#include "ptx/machine/machine.h"

/* ptx_run, with that back end. */
cupric_status scheduler_run(const ptx_launch *launch, ptx_executor *execute);

#endif
