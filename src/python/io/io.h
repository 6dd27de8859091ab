/* The functions of cupric.io. They need the classes of cuda.core. */
#ifndef CUPRIC_PYTHON_IO_IO_H
#define CUPRIC_PYTHON_IO_IO_H

#include "python/common/state.h"

extern PyMethodDef io_functions[];

#endif
