/* The compilers destroy their globals at exit, and a daemon thread that is still inside one then crashes the
 * process. So the interpreter's last act is to wait for such calls. No more can begin, as that takes the GIL.
 */
#ifndef CUPRIC_PYTHON_COMMON_COMPILING_H
#define CUPRIC_PYTHON_COMMON_COMPILING_H

#include <cupric/status.h>

/* With the GIL. */
void compiling_begin(void);

/* Before taking the GIL again, which a daemon thread may never get. Passes on the status. */
cupric_status compiling_end(cupric_status status);

#endif
