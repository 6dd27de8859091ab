/* A kernel's attributes, and what follows from them. Safe from any thread. */
#ifndef CUPRIC_CPU_CODE_FUNCTION_ATTRIBUTES_H
#define CUPRIC_CPU_CODE_FUNCTION_ATTRIBUTES_H

#include "cpu/code/function.h"

enum { PORTABLE_CLUSTER_BLOCKS = 8, MAX_CLUSTER_BLOCKS = 16 };

/* `which` is a CUfunction_attribute of CUDA 13.0, or SETTING_CACHE. */
int function_attribute(const function *self, int which);

/* For the entry points: these check `which` and the value. */
CUresult function_get_attribute(const function *self, CUfunction_attribute which, int *value);
CUresult function_set_attribute(function *self, CUfunction_attribute which, int value);
CUresult function_set_cache_config(function *self, CUfunc_cache config);

/* How many warps the registers of a multiprocessor have room for. */
unsigned function_warps_by_registers(const function *self);

/* The most blocks that one of its clusters may have. */
unsigned function_cluster_limit(const function *self);

/* The cluster that a launch would have, or zeros. `asked` is zeros if the launch names none. */
CUresult function_choose_cluster(const function *self, const uint32_t asked[3], uint32_t cluster[3]);
CUresult function_check_no_cluster_needed(const function *self);

#endif
