#include "core/builder.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

struct cupric_builder {
    refcount references;
    pthread_mutex_t lock;
    cupric_stream *stream;
    bool is_branch;
    enum { NOT_BEGUN, BUILDING, FINISHED, FAILED } stage;
    capture made;
};

static cupric_status create(cupric_stream *stream, retained_list *retained, cupric_builder **builder) {
    cupric_builder *made = malloc(sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    *made = (cupric_builder){.references = 1,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .stream = cupric_stream_retain(stream),
                             .made.retained = retained_list_retain(retained)};
    *builder = made;
    return CUPRIC_OK;
}

cupric_status cupric_builder_create(cupric_stream *stream, cupric_builder **builder) {
    REQUIRE(stream);
    REQUIRE(builder);
    retained_list *retained;
    TRY(retained_list_create(&retained));
    cupric_status status = create(stream, retained, builder);
    retained_list_release(retained);
    return status;
}

cupric_builder *cupric_builder_retain(cupric_builder *builder) {
    refcount_retain(&builder->references);
    return builder;
}

void cupric_builder_release(cupric_builder *builder) {
    if (!builder || !refcount_release(&builder->references))
        return;
    capture *made = &builder->made;
    if (builder->stage == BUILDING && !builder->is_branch)
        RELEASE_IN(made->context, call_cuStreamEndCapture(builder->stream->handle, &made->graph));
    if (made->graph)
        RELEASE_IN(made->context, call_cuGraphDestroy(made->graph));
    retained_list_detach(builder->stream, made->retained);
    retained_list_release(made->retained);
    cupric_stream_release(builder->stream);
    free(builder);
}

/* Takes the lock if the builder is at that stage. */
static cupric_status lock_at_stage(cupric_builder *builder, unsigned stage) {
    REQUIRE(builder);
    TRY(driver_use());
    pthread_mutex_lock(&builder->lock);
    unsigned actual = builder->stage;
    if (actual == stage)
        return CUPRIC_OK;
    pthread_mutex_unlock(&builder->lock);
    const char *problem = actual == FAILED     ? "failed to capture its graph; start a new one"
                          : stage == BUILDING  ? "is not building"
                          : stage == FINISHED  ? "has not finished building"
                          : actual == BUILDING ? "is already building"
                                               : "cannot resume building after building has ended";
    return FAIL(CUPRIC_INVALID_STATE, "the graph builder %s", problem);
}

static cupric_status unlock(cupric_builder *builder, cupric_status status) {
    pthread_mutex_unlock(&builder->lock);
    return status;
}

cupric_status builder_lock_finished(cupric_builder *builder, const capture **finished) {
    TRY(lock_at_stage(builder, FINISHED));
    *finished = &builder->made;
    return CUPRIC_OK;
}

void builder_unlock(cupric_builder *builder) {
    unlock(builder, CUPRIC_OK);
}

static cupric_status begin(cupric_builder *builder, CUstreamCaptureMode mode) {
    context_guard in_context;
    TRY(stream_find_context(builder->stream, NULL, &builder->made.context));
    TRY(context_guard_begin(builder->made.context, &in_context));
    TRY(context_guard_end(in_context, call_cuStreamBeginCapture(builder->stream->handle, mode)));
    builder->stage = BUILDING;
    /* Not for a default stream, whose one object stands for a stream in each context or thread. */
    if (builder->stream->context)
        retained_list_attach(builder->stream, builder->made.retained);
    return CUPRIC_OK;
}

cupric_status cupric_builder_begin(cupric_builder *builder, cupric_capture_mode mode) {
    static const CUstreamCaptureMode modes[] = {
        CU_STREAM_CAPTURE_MODE_RELAXED, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, CU_STREAM_CAPTURE_MODE_GLOBAL};
    if ((unsigned)mode >= COUNT_OF(modes))
        return FAIL(CUPRIC_INVALID_ARGUMENT, "there is no capture mode %d", (int)mode);
    TRY(lock_at_stage(builder, NOT_BEGUN));
    return unlock(builder, begin(builder, modes[mode]));
}

static cupric_status end(cupric_builder *builder) {
    if (builder->is_branch)
        return FAIL(CUPRIC_INVALID_STATE, "a branch cannot end the building; join it to its graph builder");
    context_guard in_context;
    TRY(context_guard_begin(builder->made.context, &in_context));
    CUgraph graph = NULL;
    cupric_status status =
        context_guard_end(in_context, call_cuStreamEndCapture(builder->stream->handle, &graph));
    builder->stage = status == CUPRIC_OK ? FINISHED : FAILED;
    builder->made.graph = status == CUPRIC_OK ? graph : NULL;
    retained_list_detach(builder->stream, builder->made.retained);
    return status;
}

cupric_status cupric_builder_end(cupric_builder *builder) {
    TRY(lock_at_stage(builder, BUILDING));
    return unlock(builder, end(builder));
}

static cupric_status split(cupric_builder *builder, cupric_builder **branch) {
    void *context;
    cupric_device *device;
    cupric_stream *stream;
    TRY(cupric_stream_context(builder->stream, &context, &device));
    TRY(cupric_stream_create(device, NULL, &stream));
    /* The new stream joins the capture last, since destroying a stream that has joined would invalidate it.
     */
    cupric_builder *made = NULL;
    cupric_status status = create(stream, builder->made.retained, &made);
    if (status == CUPRIC_OK && (status = cupric_stream_follow(stream, builder->stream)) == CUPRIC_OK) {
        made->is_branch = true;
        made->stage = BUILDING;
        made->made.context = context;
        retained_list_attach(stream, builder->made.retained);
        *branch = made;
    } else {
        cupric_builder_release(made);
    }
    cupric_stream_release(stream);
    return status;
}

cupric_status cupric_builder_split(cupric_builder *builder, cupric_builder **branch) {
    REQUIRE(branch);
    TRY(lock_at_stage(builder, BUILDING));
    context_guard in_context;
    cupric_status status = context_guard_begin(builder->made.context, &in_context);
    return unlock(builder,
                  status == CUPRIC_OK ? context_guard_end(in_context, split(builder, branch)) : status);
}

cupric_status cupric_builder_join(cupric_builder *builder, cupric_builder *branch) {
    REQUIRE(builder);
    REQUIRE(branch);
    if (!branch->is_branch || branch == builder || branch->made.retained != builder->made.retained)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "only another branch of the same graph can be joined");
    TRY(lock_at_stage(builder, BUILDING));
    return unlock(builder, cupric_stream_follow(builder->stream, branch->stream));
}

static cupric_status add_child(CUstream stream, CUgraph child) {
    CUstreamCaptureStatus status;
    CUgraph graph;
    const CUgraphNode *before;
    const CUgraphEdgeData *edges;
    size_t count;
    CUgraphNode node;
    TRY(call_cuStreamGetCaptureInfo(stream, &status, NULL, &graph, &before, &edges, &count));
    if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE)
        return FAIL(CUPRIC_INVALID_STATE, "the graph builder's capture has ended or been invalidated");
    TRY(call_cuGraphAddChildGraphNode(&node, graph, before, count, child));
    return call_cuStreamUpdateCaptureDependencies(stream, &node, NULL, 1, CU_STREAM_SET_CAPTURE_DEPENDENCIES);
}

static cupric_status embed(cupric_builder *builder, const capture *child) {
    retained_list *retained = builder->made.retained;
    retained_object *item;
    TRY(retained_object_create(child->retained, retained_list_release, &item));
    retained_list_retain(child->retained);
    retained_list_add(retained, item);
    if (retained_list_has_callbacks(child->retained))
        retained_list_note_callback(retained);
    RETURN_IN(builder->made.context, add_child(builder->stream->handle, child->graph));
}

cupric_status cupric_builder_embed(cupric_builder *builder, cupric_builder *child) {
    if (builder && builder == child)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "a graph builder cannot embed itself");
    /* A finished builder's lock is always taken before a building one's. */
    const capture *finished;
    TRY(builder_lock_finished(child, &finished));
    cupric_status status = lock_at_stage(builder, BUILDING);
    if (status == CUPRIC_OK)
        status = unlock(builder, embed(builder, finished));
    return unlock(child, status);
}

static cupric_status add_callback(cupric_builder *builder, void (*run)(void *), void *data) {
    bool is_capturing;
    TRY(cupric_stream_is_capturing(builder->stream, &is_capturing));
    if (!is_capturing)
        return FAIL(CUPRIC_INVALID_STATE, "the graph builder is not building");
    retained_list_note_callback(builder->made.retained);
    RETURN_IN(builder->made.context, call_cuLaunchHostFunc(builder->stream->handle, run, data));
}

cupric_status cupric_builder_callback(cupric_builder *builder, void (*run)(void *data), void *data,
                                      void (*release)(void *data)) {
    REQUIRE(run);
    TRY(lock_at_stage(builder, BUILDING));
    retained_object *item = NULL;
    cupric_status status = release ? retained_object_create(data, release, &item) : CUPRIC_OK;
    if (status == CUPRIC_OK)
        status = add_callback(builder, run, data);
    if (status == CUPRIC_OK && item)
        retained_list_add(builder->made.retained, item);
    else
        free(item);
    return unlock(builder, status);
}

static cupric_status print(const capture *made, const char *path, unsigned flags) {
    /* The driver would say only that the operating system had failed. */
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NONBLOCK, 0666);
    if (fd < 0)
        return FAIL_SYSTEM(errno, "%s", path);
    cupric_status status = call_cuGraphDebugDotPrint(made->graph, path, flags);
    close(fd);
    return status;
}

cupric_status cupric_builder_print(cupric_builder *builder, const char *path, unsigned flags) {
    REQUIRE(path);
    TRY(lock_at_stage(builder, FINISHED));
    return unlock(builder, print(&builder->made, path, flags));
}

cupric_stream *cupric_builder_stream(const cupric_builder *builder) {
    return builder->stream;
}

bool cupric_builder_is_branch(const cupric_builder *builder) {
    return builder->is_branch;
}
