/* The results of warp-wide instructions. */
#ifndef CUPRIC_PTX_INTERP_COLLECTIVE_H
#define CUPRIC_PTX_INTERP_COLLECTIVE_H

#include "ptx/machine/sync.h"

collective_finisher finish_collective;

#endif
