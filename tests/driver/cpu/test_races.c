/* Threads make, use and destroy the same objects at random. Any call may fail; none may crash, hang or leak.
 */
// DEVICE: cpu
// MARKERS: races
#include "../helpers.h"

#include <pthread.h>
#include <unistd.h>

enum { THREADS = 6, SLOTS = 3, QUICK_STEPS = 20000, BYTES = 256 };

typedef _Atomic(void *) slots[SLOTS];
static slots contexts, streams, events, memories, graphs, nodes, executables, modules;
static atomic_uint successes[32];

static _Thread_local unsigned seed;

static unsigned below(unsigned limit) {
    return (unsigned)rand_r(&seed) % limit; /* NOLINT(cert-msc30-c, cert-msc50-cpp) */
}

#define ANY(kind) atomic_load(&(kind)[below(SLOTS)])
#define ADDRESS ((uintptr_t)ANY(memories))

static cupric_status free_memory(void *address) {
    return below(2) && call_cuMemFreeAsync((uintptr_t)address, ANY(streams)) == CUPRIC_OK
               ? CUPRIC_OK
               : call_cuMemFree((uintptr_t)address);
}

/* Runs `call`, which sets `made`, and destroys what was in the slot that this takes. */
#define REPLACE(kind, type, call, destroy)                                       \
    __extension__({                                                              \
        __typeof__(type) made;                                                   \
        cupric_status status = (call);                                           \
        if (status == CUPRIC_OK)                                                 \
            (void)destroy(atomic_exchange(&(kind)[below(SLOTS)], (void *)made)); \
        status;                                                                  \
    })

static void nothing(void *unused) {
    (void)unused;
}

static cupric_status launch(void) {
    CUfunction kernel;
    cupric_status status = call_cuModuleGetFunction(&kernel, ANY(modules), "k");
    return status ? status : call_cuLaunchKernel(kernel, 2, 1, 1, 1, 1, 1, 0, ANY(streams), NULL, NULL);
}

static cupric_status step(unsigned choice) {
    CUDA_HOST_NODE_PARAMS host = {nothing, NULL};
    CUgraphNode first = ANY(nodes), second = ANY(nodes);
    switch (choice) {
    case 0:
        return below(40)
                   ? call_cuCtxSetCurrent(ANY(contexts))
                   : REPLACE(contexts, CUcontext, call_cuCtxCreate(&made, NULL, 0, 0), call_cuCtxDestroy);
    case 1:
        return REPLACE(streams, CUstream, call_cuStreamCreate(&made, below(2)), call_cuStreamDestroy);
    case 2:
        return REPLACE(events, CUevent, call_cuEventCreate(&made, 0), call_cuEventDestroy);
    case 3:
        return REPLACE(memories, CUdeviceptr, call_cuMemAlloc(&made, BYTES), free_memory);
    case 4:
        return REPLACE(graphs, CUgraph, call_cuGraphCreate(&made, 0), call_cuGraphDestroy);
    case 5:
        return REPLACE(graphs, CUgraph, call_cuStreamEndCapture(ANY(streams), &made), call_cuGraphDestroy);
    case 6:
        return REPLACE(nodes, CUgraphNode, call_cuGraphAddHostNode(&made, ANY(graphs), NULL, 0, &host),
                       call_cuGraphDestroyNode);
    case 7:
        return REPLACE(nodes, CUgraphNode,
                       call_cuGraphAddChildGraphNode(&made, ANY(graphs), NULL, 0, ANY(graphs)), nothing);
    case 8:
        return REPLACE(executables, CUgraphExec, call_cuGraphInstantiateWithFlags(&made, ANY(graphs), 0),
                       call_cuGraphExecDestroy);
    case 9:
        return REPLACE(modules, CUmodule, call_cuModuleLoadData(&made, PTX_HEADER ".entry k() { ret; }"),
                       call_cuModuleUnload);
    case 10:
        return call_cuGraphAddDependencies(ANY(graphs), &first, &second, NULL, 1);
    case 11:
        return call_cuGraphExecUpdate(ANY(executables), ANY(graphs), &(CUgraphExecUpdateResultInfo){0});
    case 12:
        return call_cuGraphLaunch(ANY(executables), ANY(streams));
    case 13:
        return call_cuStreamBeginCapture(ANY(streams), CU_STREAM_CAPTURE_MODE_RELAXED);
    case 14:
        return call_cuEventRecord(ANY(events), ANY(streams));
    case 15:
        return call_cuStreamWaitEvent(ANY(streams), ANY(events), 0);
    case 16:
        return call_cuStreamWriteValue32(ANY(streams), ADDRESS, 1, 0);
    case 17:
        return call_cuLaunchHostFunc(below(4) ? ANY(streams) : CU_STREAM_PER_THREAD, nothing, NULL);
    case 18:
        return launch();
    case 19:
        return call_cuStreamSynchronize(ANY(streams));
    case 20:
        return call_cuEventSynchronize(ANY(events));
    default:
        return call_cuCtxSynchronize();
    }
}

enum { CHOICES = 22 };

static void *wander(void *number) {
    seed = (unsigned)(uintptr_t)number;
    for (int left = QUICK_STEPS * (getenv("DURATION") ? 10 : 1); left; left--) {
        unsigned choice = below(CHOICES);
        successes[choice] += step(choice) == CUPRIC_OK;
    }
    return NULL;
}

static size_t free_bytes(void) {
    size_t available;
    CHECK_OK(call_cuMemGetInfo(&available, NULL));
    return available;
}

int main(void) {
    pthread_t threads[THREADS];
    start_device();
    size_t before = free_bytes();
    for (uintptr_t i = 0; i < THREADS; i++)
        CHECK_EQUAL(pthread_create(&threads[i], NULL, wander, (void *)i), 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < CHOICES; i++)
        CHECK(successes[i] > 0);
    for (int i = 0; i < SLOTS; i++)
        CHECK_OK(call_cuCtxDestroy(contexts[i]));
    for (int i = 0; i < SLOTS; i++) {
        (void)call_cuGraphExecDestroy(executables[i]);
        (void)call_cuGraphDestroy(graphs[i]);
    }
    /* Work that was queued while its context was being destroyed keeps its memory until it has run. */
    for (int i = 0; i < 1000 && free_bytes() != before; i++)
        usleep(10000);
    CHECK_EQUAL(free_bytes(), before);
    return 0;
}
