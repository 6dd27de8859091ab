/* KernelOccupancy. */
#include "python/core/core.h"

#include "python/bindings/bindings.h"

typedef size_t shared_function(int threads);

static PyObject *max_active_blocks(PyObject *self, ARGUMENTS) {
    BIND("max_active_blocks_per_multiprocessor", 2, 0, "block_size", "dynamic_shared_memory_size");
    SCOPE(as_core(self)->state);
    int threads, blocks;
    size_t shared;
    if (core_int(bound[0], "block_size", &threads) ||
        core_size(bound[1], "dynamic_shared_memory_size", &shared) ||
        FAILS(cupric_occupancy_blocks(as_core(self)->pointer, threads, shared, &blocks)))
        return NULL;
    return PyLong_FromLong(blocks);
}

/* Elsewhere `_ptr` is where a value is kept, but programs write CUoccupancyB2DSize(_ptr=f) for the function f
 * itself, because NVIDIA's package takes it so. CUoccupancyB2DSize(f) works too. */
static shared_function *function_in(const cell *given) {
    bool is_foreign = given->data != (const char *)&given->word && !given->owner;
    shared_function *function;
    memcpy(&function, is_foreign ? (const void *)&given->data : given->data, sizeof function);
    return function;
}

static PyObject *max_potential_block_size(PyObject *self, ARGUMENTS) {
    BIND("max_potential_block_size", 2, 0, "dynamic_shared_memory_needed", "block_size_limit");
    SCOPE(as_core(self)->state);
    const cell *given = as_cell(bound[0]);
    bool is_function = given && given->type == type_named("CUoccupancyB2DSize");
    shared_function *function = is_function ? function_in(given) : NULL;
    size_t shared = 0;
    int limit, grid, threads;
    if ((!is_function && core_size(bound[0], "dynamic_shared_memory_needed", &shared)) ||
        core_int(bound[1], "block_size_limit", &limit) ||
        FAILS(cupric_occupancy_best_block(as_core(self)->pointer, shared, function, limit, &grid, &threads)))
        return NULL;
    return core_call("_results", "BlockSize", "(ii)", grid, threads);
}

static PyObject *available_shared_memory(PyObject *self, ARGUMENTS) {
    BIND("available_dynamic_shared_memory_per_block", 2, 0, "num_blocks_per_multiprocessor", "block_size");
    SCOPE(as_core(self)->state);
    int blocks, threads;
    size_t shared;
    if (core_int(bound[0], "num_blocks_per_multiprocessor", &blocks) ||
        core_int(bound[1], "block_size", &threads) ||
        FAILS(cupric_occupancy_shared_bytes(as_core(self)->pointer, blocks, threads, &shared)))
        return NULL;
    return PyLong_FromSize_t(shared);
}

static PyObject *ask_about_clusters(PyObject *self, PyObject *const bound[2],
                                    cupric_status (*question)(cupric_kernel *, const cupric_launch_config *,
                                                              cupric_stream *, int *)) {
    SCOPE(as_core(self)->state);
    cupric_launch_config config;
    cupric_stream *stream =
        launch_config_from(here.state, bound[0], &config) ? NULL : borrow_stream(&here, bound[1]);
    int answer;
    return !stream || FAILS(question(as_core(self)->pointer, &config, stream, &answer))
               ? NULL
               : PyLong_FromLong(answer);
}

static PyObject *max_potential_cluster_size(PyObject *self, ARGUMENTS) {
    BIND("max_potential_cluster_size", 1, 0, "config", "stream");
    return ask_about_clusters(self, bound, cupric_occupancy_cluster_size);
}

static PyObject *max_active_clusters(PyObject *self, ARGUMENTS) {
    BIND("max_active_clusters", 1, 0, "config", "stream");
    return ask_about_clusters(self, bound, cupric_occupancy_clusters);
}

static PyMethodDef methods[] = {
    CALL("max_active_blocks_per_multiprocessor", max_active_blocks,
         "$self, block_size, dynamic_shared_memory_size",
         "How many such blocks one multiprocessor holds at once."),
    CALL("max_potential_block_size", max_potential_block_size,
         "$self, dynamic_shared_memory_needed, block_size_limit",
         "The least grid and the block size that fill the device best. The memory is a size, or a "
         "CUoccupancyB2DSize."),
    CALL("available_dynamic_shared_memory_per_block", available_shared_memory,
         "$self, num_blocks_per_multiprocessor, block_size", "In bytes."),
    CALL("max_potential_cluster_size", max_potential_cluster_size, "$self, config, *, stream", "In blocks."),
    CALL("max_active_clusters", max_active_clusters, "$self, config, *, stream",
         "How many the device holds at once."),
    {0},
};

const core_class kernel_occupancy_class = {
    "cupric.core._module.KernelOccupancy",
    "Kernel.occupancy tells how much of a kernel fits on the current device.",
    .slots = (PyType_Slot[]){{Py_tp_methods, methods}, {0}},
};
