#include "file/stream/copy_kernel.h"

#include "file/relaxed.h"
#include "file/stream/assemble.h"

#include <stdlib.h>

_Static_assert(sizeof(mailbox) == 64 && offsetof(mailbox, progress) == 4 &&
                   offsetof(mailbox, commands) == 16 && sizeof(struct copy_command) == 24 &&
                   MAILBOX_STOP == 0x7fffffff && BUFFERS_PER_PAIR == 2 && KERNEL_VECTOR == 16 &&
                   KERNEL_THREADS * KERNEL_VECTOR == 4096,
               "the PTX spells these numbers out");

/* Loads are volatile because the host refills a staging buffer while the kernel runs, and the GPU's caches
 * would not notice. */
static const char ptx[] =
    ".version 6.0\n"
    ".target sm_60\n"
    ".address_size 64\n"
    ".visible .entry cupric_stream_copy(.param .u64 mailboxes, .param .u32 first, .param .u32 end) {\n"
    "  .shared .align 8 .b8 command[24];\n"
    "  .reg .pred %p;\n"
    "  .reg .b32 %finished, %posted, %word, %v<16>;\n"
    "  .reg .b64 %mailbox, %thread, %to, %from, %size, %count, %source, %target, %end, %x;\n"
    "  ld.param.u64 %mailbox, [mailboxes];\n"
    "  mov.u32 %word, %ctaid.x;\n"
    "  mad.wide.u32 %mailbox, %word, 64, %mailbox;\n"
    "  mov.u32 %word, %tid.x;\n"
    "  cvt.u64.u32 %thread, %word;\n"
    "  ld.param.u32 %finished, [first];\n"

    /* Thread 0 reports the block's progress, polls for the next command and puts that in shared memory. A
     * size of 0 tells the block to stop. */
    "NEXT:\n"
    "  setp.ne.u64 %p, %thread, 0;\n"
    "  @%p bra SHARED;\n"
    "  add.u32 %word, %finished, 1;\n"
    "  st.volatile.global.u32 [%mailbox+4], %word;\n"
    "  mov.b64 %size, 0;\n"
    "  ld.param.u32 %word, [end];\n"
    "  setp.eq.u32 %p, %finished, %word;\n"
    "  @%p bra SIZED;\n"
    "POLL:\n"
    "  ld.volatile.global.u32 %posted, [%mailbox];\n"
    "  setp.eq.u32 %p, %posted, %finished;\n"
    "  @%p bra POLL;\n"
    "  setp.eq.u32 %p, %posted, 0x7fffffff;\n"
    "  @%p bra SIZED;\n"
    "  membar.sys;\n"
    "  and.b32 %word, %finished, 1;\n"
    "  mad.wide.u32 %x, %word, 24, %mailbox;\n"
    "  ld.volatile.global.u64 %to, [%x+16];\n"
    "  ld.volatile.global.u64 %from, [%x+24];\n"
    "  ld.volatile.global.u64 %size, [%x+32];\n"
    "  st.shared.u64 [command], %to;\n"
    "  st.shared.u64 [command+8], %from;\n"
    "SIZED:\n"
    "  st.shared.u64 [command+16], %size;\n"
    "SHARED:\n"
    "  bar.sync 0;\n"
    "  ld.shared.u64 %to, [command];\n"
    "  ld.shared.u64 %from, [command+8];\n"
    "  ld.shared.u64 %size, [command+16];\n"
    "  setp.eq.u64 %p, %size, 0;\n"
    "  @%p ret;\n"

    /* The bytes before the first whole vector */
    "  neg.s64 %count, %to;\n"
    "  and.b64 %count, %count, 15;\n"
    "  min.u64 %count, %count, %size;\n"
    "  add.u64 %source, %from, %thread;\n"
    "  add.u64 %target, %to, %thread;\n"
    "  setp.lt.u64 %p, %thread, %count;\n"
    "  @%p ld.volatile.global.u8 %word, [%source];\n"
    "  @%p st.global.u8 [%target], %word;\n"
    "  add.u64 %from, %from, %count;\n"
    "  add.u64 %to, %to, %count;\n"
    "  sub.u64 %size, %size, %count;\n"

    /* The bytes after the last whole vector */
    "  and.b64 %count, %size, 15;\n"
    "  sub.u64 %size, %size, %count;\n"
    "  add.u64 %x, %size, %thread;\n"
    "  add.u64 %source, %from, %x;\n"
    "  add.u64 %target, %to, %x;\n"
    "  setp.lt.u64 %p, %thread, %count;\n"
    "  @%p ld.volatile.global.u8 %word, [%source];\n"
    "  @%p st.global.u8 [%target], %word;\n"

    /* The vectors. Four loads at a time hide the bus's latency. */
    "  add.u64 %end, %from, %size;\n"
    "  shl.b64 %x, %thread, 4;\n"
    "  add.u64 %source, %from, %x;\n"
    "  add.u64 %target, %to, %x;\n"
    "FOUR:\n"
    "  add.u64 %x, %source, 12288;\n"
    "  setp.ge.u64 %p, %x, %end;\n"
    "  @%p bra ONE;\n"
    "  ld.volatile.global.v4.u32 {%v0, %v1, %v2, %v3}, [%source];\n"
    "  ld.volatile.global.v4.u32 {%v4, %v5, %v6, %v7}, [%source+4096];\n"
    "  ld.volatile.global.v4.u32 {%v8, %v9, %v10, %v11}, [%source+8192];\n"
    "  ld.volatile.global.v4.u32 {%v12, %v13, %v14, %v15}, [%source+12288];\n"
    "  st.global.v4.u32 [%target], {%v0, %v1, %v2, %v3};\n"
    "  st.global.v4.u32 [%target+4096], {%v4, %v5, %v6, %v7};\n"
    "  st.global.v4.u32 [%target+8192], {%v8, %v9, %v10, %v11};\n"
    "  st.global.v4.u32 [%target+12288], {%v12, %v13, %v14, %v15};\n"
    "  add.u64 %source, %source, 16384;\n"
    "  add.u64 %target, %target, 16384;\n"
    "  bra FOUR;\n"
    "ONE:\n"
    "  setp.ge.u64 %p, %source, %end;\n"
    "  @%p bra COPIED;\n"
    "  ld.volatile.global.v4.u32 {%v0, %v1, %v2, %v3}, [%source];\n"
    "  st.global.v4.u32 [%target], {%v0, %v1, %v2, %v3};\n"
    "  add.u64 %source, %source, 4096;\n"
    "  add.u64 %target, %target, 4096;\n"
    "  bra ONE;\n"
    "COPIED:\n"
    "  membar.sys;\n"
    "  bar.sync 0;\n"
    "  add.u32 %finished, %finished, 1;\n"
    "  bra NEXT;\n"
    "}\n";

/* A library belongs to no context, so it is loaded once for the process. If threads race, the losers unload
 * theirs. */
static cupric_status load(const void *image, _Atomic(CUkernel) *published) {
    CUlibrary library;
    CUkernel mine, none = NULL;
    TRY(call_cuLibraryLoadData(&library, image, NULL, NULL, 0, NULL, NULL, 0));
    cupric_status status = call_cuLibraryGetKernel(&mine, library, "cupric_stream_copy");
    if (status != CUPRIC_OK || !atomic_compare_exchange_strong(published, &none, mine)) {
        saved_error saved = error_save();
        call_cuLibraryUnload(library);
        error_restore(saved);
    }
    return status;
}

static cupric_status load_into_context(CUkernel kernel, CUfunction *function) {
    TRY(call_cuKernelGetFunction(function, kernel));
    return call_cuFuncLoad(*function);
}

static cupric_status get_from_ptx(CUfunction *function) {
    static _Atomic(CUkernel) kernel;
    if (!kernel)
        TRY(load(ptx, &kernel));
    return load_into_context(kernel, function);
}

static cupric_status get_from_cubin(CUfunction *function) {
    static _Atomic(CUkernel) kernels[64];
    CUdevice device;
    TRY(call_cuCtxGetDevice(&device));
    if ((size_t)device >= COUNT_OF(kernels))
        return FAIL(CUPRIC_UNSUPPORTED, "device %d is beyond the first %zu", device, COUNT_OF(kernels));
    if (!kernels[device]) {
        void *cubin;
        TRY(assemble_ptx(ptx, device, &cubin));
        cupric_status status = load(cubin, &kernels[device]);
        free(cubin);
        TRY(status);
    }
    return load_into_context(kernels[device], function);
}

cupric_status copy_kernel_get(CUfunction *function) {
    cupric_status status = get_from_ptx(function);
    int code = cupric_error_code();
    bool is_disabled = code == CUDA_ERROR_JIT_COMPILATION_DISABLED;
    if (status != CUPRIC_DRIVER_ERROR || (!is_disabled && code != CUDA_ERROR_JIT_COMPILER_NOT_FOUND))
        return status;
    if (get_from_cubin(function) == CUPRIC_OK)
        return CUPRIC_OK;
    return FAIL_WITH_CODE(
        CUPRIC_DRIVER_ERROR, code,
        "stream I/O needs its kernel compiled, and the driver's PTX compiler is %s, or install "
        "nvJitLink, which could not stand in: %s",
        is_disabled ? "turned off. Unset CUDA_DISABLE_PTX_JIT and CUDA_DISABLE_JIT"
                    : "missing. Add the driver's libnvidia-ptxjitcompiler",
        cupric_error_message());
}

void copy_kernel_preload(void) {
    static atomic_bool has_failed;
    CUcontext context;
    capture_guard guard;
    CUfunction function;
    if (has_failed || !loader_driver_is_present() || call_cuCtxGetCurrent(&context) != CUPRIC_OK || !context)
        return;
    if (relaxed_enter(context, &guard) == CUPRIC_OK &&
        relaxed_leave(guard, get_from_ptx(&function)) != CUPRIC_OK)
        has_failed = true;
}
