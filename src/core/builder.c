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

static cupric_status create(cupric_stream *stream, keepsakes *kept, cupric_builder **builder) {
    cupric_builder *made = malloc(sizeof *made);
    if (!made)
        return FAIL_NO_MEMORY();
    *made = (cupric_builder){.references = 1,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .stream = cupric_stream_retain(stream),
                             .made.kept = keepsakes_retain(kept)};
    *builder = made;
    return CUPRIC_OK;
}

cupric_status cupric_builder_create(cupric_stream *stream, cupric_builder **builder) {
    REQUIRE(stream);
    REQUIRE(builder);
    keepsakes *kept;
    TRY(keepsakes_create(&kept));
    cupric_status status = create(stream, kept, builder);
    keepsakes_release(kept);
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
    keepsakes_detach(builder->stream, made->kept);
    keepsakes_release(made->kept);
    cupric_stream_release(builder->stream);
    free(builder);
}

/* Takes the lock if the builder is at that stage. */
static cupric_status take_turn(cupric_builder *builder, unsigned stage) {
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

static cupric_status end_turn(cupric_builder *builder, cupric_status status) {
    pthread_mutex_unlock(&builder->lock);
    return status;
}

cupric_status builder_lend(cupric_builder *builder, const capture **finished) {
    TRY(take_turn(builder, FINISHED));
    *finished = &builder->made;
    return CUPRIC_OK;
}

void builder_return(cupric_builder *builder) {
    end_turn(builder, CUPRIC_OK);
}

static cupric_status begin(cupric_builder *builder, CUstreamCaptureMode mode) {
    visit stay;
    TRY(stream_find_context(builder->stream, NULL, &builder->made.context));
    TRY(visit_begin(builder->made.context, &stay));
    TRY(visit_end(stay, call_cuStreamBeginCapture(builder->stream->handle, mode)));
    builder->stage = BUILDING;
    /* A default stream's object stands for many streams. */
    if (builder->stream->context)
        keepsakes_attach(builder->stream, builder->made.kept);
    return CUPRIC_OK;
}

cupric_status cupric_builder_begin(cupric_builder *builder, cupric_capture_mode mode) {
    static const CUstreamCaptureMode modes[] = {
        CU_STREAM_CAPTURE_MODE_RELAXED, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, CU_STREAM_CAPTURE_MODE_GLOBAL};
    if ((unsigned)mode >= COUNT_OF(modes))
        return FAIL(CUPRIC_INVALID_ARGUMENT, "there is no capture mode %d", (int)mode);
    TRY(take_turn(builder, NOT_BEGUN));
    return end_turn(builder, begin(builder, modes[mode]));
}

static cupric_status end(cupric_builder *builder) {
    if (builder->is_branch)
        return FAIL(CUPRIC_INVALID_STATE, "a branch cannot end the building; join it to its graph builder");
    visit stay;
    TRY(visit_begin(builder->made.context, &stay));
    CUgraph graph = NULL;
    cupric_status status = visit_end(stay, call_cuStreamEndCapture(builder->stream->handle, &graph));
    builder->stage = status == CUPRIC_OK ? FINISHED : FAILED;
    builder->made.graph = status == CUPRIC_OK ? graph : NULL;
    keepsakes_detach(builder->stream, builder->made.kept);
    return status;
}

cupric_status cupric_builder_end(cupric_builder *builder) {
    TRY(take_turn(builder, BUILDING));
    return end_turn(builder, end(builder));
}

static cupric_status split(cupric_builder *builder, cupric_builder **branch) {
    void *context;
    cupric_device *device;
    cupric_stream *stream;
    TRY(cupric_stream_context(builder->stream, &context, &device));
    TRY(cupric_stream_create(device, NULL, &stream));
    /* Following comes last: a stream that has joined the capture and is then lost would spoil it. */
    cupric_builder *made = NULL;
    cupric_status status = create(stream, builder->made.kept, &made);
    if (status == CUPRIC_OK && (status = cupric_stream_follow(stream, builder->stream)) == CUPRIC_OK) {
        made->is_branch = true;
        made->stage = BUILDING;
        made->made.context = context;
        keepsakes_attach(stream, builder->made.kept);
        *branch = made;
    } else {
        cupric_builder_release(made);
    }
    cupric_stream_release(stream);
    return status;
}

cupric_status cupric_builder_split(cupric_builder *builder, cupric_builder **branch) {
    REQUIRE(branch);
    TRY(take_turn(builder, BUILDING));
    visit stay;
    cupric_status status = visit_begin(builder->made.context, &stay);
    return end_turn(builder, status == CUPRIC_OK ? visit_end(stay, split(builder, branch)) : status);
}

cupric_status cupric_builder_join(cupric_builder *builder, cupric_builder *branch) {
    REQUIRE(builder);
    REQUIRE(branch);
    if (!branch->is_branch || branch == builder || branch->made.kept != builder->made.kept)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "only another branch of the same graph can be joined");
    TRY(take_turn(builder, BUILDING));
    return end_turn(builder, cupric_stream_follow(builder->stream, branch->stream));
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
    keepsakes *kept = builder->made.kept;
    keepsake *item;
    TRY(keepsake_create(child->kept, keepsakes_release, &item));
    keepsakes_retain(child->kept);
    keepsakes_add(kept, item);
    if (keepsakes_have_callbacks(child->kept))
        keepsakes_note_callback(kept);
    RETURN_IN(builder->made.context, add_child(builder->stream->handle, child->graph));
}

cupric_status cupric_builder_embed(cupric_builder *builder, cupric_builder *child) {
    if (builder && builder == child)
        return FAIL(CUPRIC_INVALID_ARGUMENT, "a graph builder cannot embed itself");
    /* A finished builder's lock is always taken before a building one's. */
    const capture *finished;
    TRY(builder_lend(child, &finished));
    cupric_status status = take_turn(builder, BUILDING);
    if (status == CUPRIC_OK)
        status = end_turn(builder, embed(builder, finished));
    return end_turn(child, status);
}

static cupric_status add_callback(cupric_builder *builder, void (*run)(void *), void *data) {
    bool is_capturing;
    TRY(cupric_stream_is_capturing(builder->stream, &is_capturing));
    if (!is_capturing)
        return FAIL(CUPRIC_INVALID_STATE, "the graph builder is not building");
    keepsakes_note_callback(builder->made.kept);
    RETURN_IN(builder->made.context, call_cuLaunchHostFunc(builder->stream->handle, run, data));
}

cupric_status cupric_builder_callback(cupric_builder *builder, void (*run)(void *data), void *data,
                                      void (*release)(void *data)) {
    REQUIRE(run);
    TRY(take_turn(builder, BUILDING));
    keepsake *item = NULL;
    cupric_status status = release ? keepsake_create(data, release, &item) : CUPRIC_OK;
    if (status == CUPRIC_OK)
        status = add_callback(builder, run, data);
    if (status == CUPRIC_OK && item)
        keepsakes_add(builder->made.kept, item);
    else
        free(item);
    return end_turn(builder, status);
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
    TRY(take_turn(builder, FINISHED));
    return end_turn(builder, print(&builder->made, path, flags));
}

cupric_stream *cupric_builder_stream(const cupric_builder *builder) {
    return builder->stream;
}

bool cupric_builder_is_branch(const cupric_builder *builder) {
    return builder->is_branch;
}
