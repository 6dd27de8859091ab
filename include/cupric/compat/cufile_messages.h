/* Part of cufile.h. */
#ifndef CUPRIC_COMPAT_CUFILE_MESSAGES_H
#define CUPRIC_COMPAT_CUFILE_MESSAGES_H

static inline const char *cufileop_status_error(CUfileOpError status) {
    /* clang-format off */
    switch (status) {
    case CU_FILE_SUCCESS: return "success";
    case CU_FILE_DRIVER_NOT_INITIALIZED: return "the cuFile driver is not open";
    case CU_FILE_DRIVER_INVALID_PROPS: return "a setting is not valid";
    case CU_FILE_DRIVER_UNSUPPORTED_LIMIT: return "a setting is outside its range";
    case CU_FILE_DRIVER_VERSION_MISMATCH: return "the kernel module does not suit the library";
    case CU_FILE_DRIVER_VERSION_READ_ERROR: return "the kernel module's version cannot be read";
    case CU_FILE_DRIVER_CLOSING: return "the cuFile driver is closed, or cannot close yet";
    case CU_FILE_PLATFORM_NOT_SUPPORTED: return "cuFile does not work on this machine";
    case CU_FILE_IO_NOT_SUPPORTED: return "cuFile does not work on this file";
    case CU_FILE_DEVICE_NOT_SUPPORTED: return "cuFile does not work on this GPU";
    case CU_FILE_NVFS_DRIVER_ERROR: return "a request to the kernel module failed";
    case CU_FILE_CUDA_DRIVER_ERROR: return "a call of the CUDA driver failed";
    case CU_FILE_CUDA_POINTER_INVALID: return "the address is not a device's";
    case CU_FILE_CUDA_MEMORY_TYPE_INVALID: return "this kind of memory cannot be used";
    case CU_FILE_CUDA_POINTER_RANGE_ERROR: return "the range runs past its allocation";
    case CU_FILE_CUDA_CONTEXT_MISMATCH: return "the memory belongs to another context";
    case CU_FILE_INVALID_MAPPING_SIZE: return "the size is more than the buffer holds";
    case CU_FILE_INVALID_MAPPING_RANGE: return "the range runs past its registration";
    case CU_FILE_INVALID_FILE_TYPE: return "this kind of file cannot be used";
    case CU_FILE_INVALID_FILE_OPEN_FLAG: return "the file was opened with a flag that cannot be used";
    case CU_FILE_DIO_NOT_SET: return "the file must be opened with O_DIRECT";
    case CU_FILE_INVALID_VALUE: return "an argument is not valid";
    case CU_FILE_MEMORY_ALREADY_REGISTERED: return "the buffer has been registered before";
    case CU_FILE_MEMORY_NOT_REGISTERED: return "no buffer is registered there";
    case CU_FILE_PERMISSION_DENIED: return "the process may not use the file or the kernel module";
    case CU_FILE_DRIVER_ALREADY_OPEN: return "this needs the cuFile driver to be closed";
    case CU_FILE_HANDLE_NOT_REGISTERED: return "the file handle is unknown";
    case CU_FILE_HANDLE_ALREADY_REGISTERED: return "the descriptor has been registered before";
    case CU_FILE_DEVICE_NOT_FOUND: return "there is no such GPU";
    case CU_FILE_INTERNAL_ERROR: return "the library failed";
    case CU_FILE_GETNEWFD_FAILED: return "the file cannot be opened a second time";
    case CU_FILE_NVFS_SETUP_ERROR: return "the kernel module cannot be set up";
    case CU_FILE_IO_DISABLED: return "the settings turn cuFile off for this file";
    case CU_FILE_BATCH_SUBMIT_FAILED: return "the batch was not accepted";
    case CU_FILE_GPU_MEMORY_PINNING_FAILED: return "the device memory cannot be pinned";
    case CU_FILE_BATCH_FULL: return "the batch has no room for more entries";
    case CU_FILE_ASYNC_NOT_SUPPORTED: return "the transfer cannot be queued in this stream";
    case CU_FILE_INTERNAL_BATCH_SETUP_ERROR: return "the batch cannot be set up";
    case CU_FILE_INTERNAL_BATCH_SUBMIT_ERROR: return "the entries cannot be submitted";
    case CU_FILE_INTERNAL_BATCH_GETSTATUS_ERROR: return "the batch's events cannot be collected";
    case CU_FILE_INTERNAL_BATCH_CANCEL_ERROR: return "the batch cannot be cancelled";
    case CU_FILE_NOMEM_ERROR: return "there is not enough memory";
    case CU_FILE_IO_ERROR: return "a read or a write failed";
    case CU_FILE_INTERNAL_BUF_REGISTER_ERROR: return "the buffer cannot be registered";
    case CU_FILE_HASH_OPR_ERROR: return "a table inside the library failed";
    case CU_FILE_INVALID_CONTEXT_ERROR: return "there is no usable context";
    case CU_FILE_NVFS_INTERNAL_DRIVER_ERROR: return "the kernel module failed";
    case CU_FILE_BATCH_NOCOMPAT_ERROR: return "the batch needs the compatibility mode, which is off";
    case CU_FILE_IO_MAX_ERROR: break;
    }
    /* clang-format on */
    return "not a cuFile code";
}

#endif
