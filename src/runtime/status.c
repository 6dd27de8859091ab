#include "runtime/status.h"

_Thread_local bool latest_failure_is_own;
_Thread_local cudaError_t last_error;
