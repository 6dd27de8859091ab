/* The driver's results for the PTX engine's statuses. */
#ifndef CUPRIC_CPU_CODE_PTX_RESULT_H
#define CUPRIC_CPU_CODE_PTX_RESULT_H

#include "cpu/result.h"

/* Keeps the error's message, and gives it the driver's code. */
CUresult result_from_ptx(cupric_status status);

#endif
