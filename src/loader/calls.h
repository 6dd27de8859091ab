/* call_cuInit(0), call_nvrtcVersion(&major, &minor) and so on: the vendor's function with the vendor's
 * parameters, resolved on first use, returning a cupric_status and filling the error record. */
#ifndef CUPRIC_LOADER_CALLS_H
#define CUPRIC_LOADER_CALLS_H

#include "loader/symbols.h"

/* Record that a call returned `result`, which is not success. */
CUPRIC_PRIVATE void cupric__record_driver_error(const char *call, CUresult result);
CUPRIC_PRIVATE void cupric__record_nvrtc_error(const char *call, nvrtcResult result);
void record_nvjitlink_error(const char *call, int result);
void record_nvvm_error(const char *call, int result);

/* NOLINTBEGIN(bugprone-macro-parentheses): `parameters` and `arguments` bring their own. */
#define DEFINE_CALL(result_type, name, parameters, arguments, record, status) \
    static inline cupric_status call_##name parameters {                      \
        any_function function_;                                               \
        TRY(cupric__resolve(SYMBOL_##name, &function_));                      \
        result_type result_ = ((PFN_##name)function_)arguments;               \
        if (result_ == 0)                                                     \
            return CUPRIC_OK;                                                 \
        record(#name, result_);                                               \
        return status;                                                        \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
#define DRIVER_CALL(result, name, version, parameters, arguments, library) \
    DEFINE_CALL(result, name, parameters, arguments, cupric__record_driver_error, CUPRIC_DRIVER_ERROR)
#define NVRTC_CALL(result, name, version, parameters, arguments, library) \
    DEFINE_CALL(result, name, parameters, arguments, cupric__record_nvrtc_error, CUPRIC_NVRTC_ERROR)
#define NVJITLINK_CALL(result, name, version, parameters, arguments, library) \
    DEFINE_CALL(result, name, parameters, arguments, record_nvjitlink_error, CUPRIC_NVJITLINK_ERROR)
#define NVVM_CALL(result, name, version, parameters, arguments, library) \
    DEFINE_CALL(result, name, parameters, arguments, record_nvvm_error, CUPRIC_NVVM_ERROR)

DRIVER_STATUS_FUNCTIONS(DRIVER_CALL)
NVRTC_STATUS_FUNCTIONS(NVRTC_CALL)
NVJITLINK_STATUS_FUNCTIONS(NVJITLINK_CALL)
NVVM_STATUS_FUNCTIONS(NVVM_CALL)

#undef DRIVER_CALL
#undef NVRTC_CALL
#undef NVJITLINK_CALL
#undef NVVM_CALL

#endif
