#include "cpu/process/thread_state.h"

_Thread_local thread_state this_thread;
