/* Today's form of a driver function, made from the earlier form that an older driver has. Arguments that the
 * earlier form cannot express give CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER. */
#ifndef CUPRIC_LOADER_VENDOR_FIXES_OLDER_DRIVER_H
#define CUPRIC_LOADER_VENDOR_FIXES_OLDER_DRIVER_H

#include "loader/symbols.h"

/* For a function that the driver was found to lack. With no earlier form, that failure stands. */
cupric_status older_driver_find(symbol_id symbol, const char *name, any_function *function);

#endif
