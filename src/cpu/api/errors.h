#ifndef CUPRIC_CPU_API_ERRORS_H
#define CUPRIC_CPU_API_ERRORS_H

#include "cpu/result.h"

/* The detailed message if the calling thread's latest failure had this code, and otherwise a general one. */
const char *result_text(CUresult code);

#endif
