/* The cuFile API on the engine: cupric__cuFileRead is cuFileRead, and so on. libcufile.so.0 forwards to
 * these. */
#ifndef CUPRIC_FILE_CUFILE_H
#define CUPRIC_FILE_CUFILE_H

#include "base/error.h"
#include "generated/cufile_api.h"

#define DECLARE(result, name, version, parameters, arguments, library) \
    CUPRIC_PRIVATE result cupric__##name parameters;
CUFILE_FUNCTIONS(DECLARE)
#undef DECLARE

#endif
