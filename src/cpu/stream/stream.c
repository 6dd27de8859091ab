#include "cpu/stream/stream.h"

#include "cpu/device/limits.h"
#include "cpu/process/state.h"
#include "cpu/process/thread_state.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static void withdraw_stream(void *self) {
    WORK_LOCKED;
    capture_leave(&((stream *)self)->captured);
}

static void clear_stream(void *self) {
    object_release(((stream *)self)->tail);
}

const object_type stream_type = {"stream", sizeof(stream), CUDA_ERROR_INVALID_HANDLE, withdraw_stream,
                                 clear_stream};

CUresult stream_create(context *ctx, task_order order, int priority, stream **made) {
    *made = object_create(&stream_type);
    if (!*made)
        return CU_NO_MEMORY();
    (*made)->order = order;
    (*made)->priority = priority;
    return object_publish(*made, ctx);
}

/* The default streams */

static CUresult acquire_legacy(context *ctx, stream **named) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    CUresult result = CUDA_SUCCESS;
    pthread_mutex_lock(&lock);
    if (!(*named = object_find(&stream_type, ctx->legacy_stream)) &&
        (result = stream_create(ctx, ORDER_LEGACY, LEAST_PRIORITY, named)) == CUDA_SUCCESS)
        ctx->legacy_stream = (*named)->base.handle;
    pthread_mutex_unlock(&lock);
    return result;
}

static _Thread_local LIST_OF(void *)
    own_streams; /* the per-thread default streams' handles, one for each context */
static pthread_key_t exit_key;
static bool has_exit_key;

static void destroy_own_streams(void *unused) {
    (void)unused;
    for (size_t i = 0; i < own_streams.count && process_check_initialised() == CUDA_SUCCESS; i++)
        (void)object_destroy(&stream_type, own_streams.items[i]);
    free(own_streams.items);
    memset(&own_streams, 0, sizeof own_streams);
}

static void create_exit_key(void) {
    has_exit_key = pthread_key_create(&exit_key, destroy_own_streams) == 0;
}

static CUresult acquire_per_thread(context *ctx, stream **named) {
    for (size_t i = own_streams.count; i-- > 0;) {
        HELD stream *candidate = object_find(&stream_type, own_streams.items[i]);
        if (!candidate) {
            own_streams.items[i] = own_streams.items[--own_streams.count];
        } else if (stream_context(candidate) == ctx) {
            *named = object_retain(candidate);
            return CUDA_SUCCESS;
        }
    }
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_exit_key);
    if (has_exit_key)
        pthread_setspecific(exit_key, &own_streams);
    CU_TRY_ALLOCATE(LIST_RESERVE(own_streams, 1));
    CU_TRY(stream_create(ctx, ORDER_BLOCKING, LEAST_PRIORITY, named));
    own_streams.items[own_streams.count++] = (*named)->base.handle;
    return CUDA_SUCCESS;
}

CUresult stream_acquire(CUstream handle, stream **named) {
    if (!handle)
        handle = this_thread.null_stream_is_per_thread ? CU_STREAM_PER_THREAD : CU_STREAM_LEGACY;
    if (handle != CU_STREAM_LEGACY && handle != CU_STREAM_PER_THREAD) {
        ALLOWED_IN_CALLBACKS;
        CU_TRY(object_acquire(&stream_type, handle, named));
        return context_check(stream_context(*named));
    }
    HELD context *current = NULL;
    CU_TRY(context_acquire_current(&current));
    return handle == CU_STREAM_LEGACY ? acquire_legacy(current, named) : acquire_per_thread(current, named);
}

/* Work */

CUresult stream_check_alive(const stream *self) {
    return self->base.published
               ? CUDA_SUCCESS
               : CU_FAIL(CUDA_ERROR_INVALID_HANDLE, "the stream was destroyed during the call");
}

CUresult stream_check_not_capturing(stream *self) {
    if (self->captured.into)
        return capture_refuse(self->captured.into, "the stream is capturing, and this cannot be captured");
    return self->order == ORDER_LEGACY ? capture_check_legacy_use(stream_context(self)) : CUDA_SUCCESS;
}

CUresult stream_append(stream *self, action *work, task *const *after, size_t count) {
    HELD task *joined = NULL;
    if (count)
        CU_TRY(task_submit(stream_context(self), NULL, ORDER_NONE, after, count, &joined));
    task *added;
    CU_TRY(task_submit(stream_context(self), work, self->order, (task *[]){self->tail, joined}, 2, &added));
    object_release(self->tail);
    self->tail = added;
    return CUDA_SUCCESS;
}

CUresult stream_run(stream *self, action *work, bool waits) {
    CU_TRY(stream_check_not_capturing(self));
    CU_TRY(stream_append(self, work, NULL, 0));
    if (!waits)
        return CUDA_SUCCESS;
    task_wait(self->tail);
    return context_check(stream_context(self));
}

CUresult stream_submit(stream *self, action *work) {
    WORK_LOCKED;
    return self->captured.into ? capture_add(&self->captured, work) : stream_run(self, work, false);
}
