/* Adding nodes, and reading and changing what they do, in a graph or an executable. Each call for one type of
 * node becomes the general call. */
#include "cpu/api/entry.h"
#include "cpu/device/context.h"
#include "cpu/graph/executable.h"
#include "cpu/graph/graph.h"
#include "cpu/graph/update.h"
#include "cpu/stream/event.h"
#include "cpu/work/copy_action.h"
#include "cpu/work/host_action.h"
#include "cpu/work/kernel_action.h"
#include "cpu/work/launch_attributes.h"
#include "cpu/work/memory_action.h"
#include "cpu/work/memset_action.h"
#include "cpu/work/task.h"

#include <stdlib.h>
#include <string.h>

static CUresult check_context(CUcontext handle) {
    HELD context *named = NULL;
    return context_acquire(handle, &named);
}

static CUresult check_event(CUevent handle) {
    HELD event *named = NULL;
    CU_REQUIRE(handle);
    return event_acquire(handle, &named);
}

/* Makes the action for a node. For an allocation, it also writes the address into `described`. */
static CUresult node_action(CUgraphNodeParams *described, action **made) {
    CU_REQUIRE(described);
    switch (described->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return kernel_node_action(&described->kernel, made);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        CU_TRY(check_context(described->memcpy.copyCtx));
        return copy_action(&described->memcpy.copyParams, made);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        CU_TRY(check_context(described->memset.ctx));
        return memset_action(&described->memset, made);
    case CU_GRAPH_NODE_TYPE_HOST:
        return host_action(described->host.fn, described->host.userData, made);
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        return graph_allocate_action(&described->alloc, made);
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        return graph_free_action(described->free.dptr, made);
    case CU_GRAPH_NODE_TYPE_WAIT_EVENT:
    case CU_GRAPH_NODE_TYPE_EVENT_RECORD: /* the two descriptions are alike */
        CU_TRY(check_event(described->eventWait.event));
        return marker_action(described, made);
    case CU_GRAPH_NODE_TYPE_GRAPH:
        if (described->graph.ownership != CU_GRAPH_CHILD_GRAPH_OWNERSHIP_CLONE)
            return CU_UNSUPPORTED("the CPU device takes a child graph only by cloning it");
        return marker_action(described, made);
    case CU_GRAPH_NODE_TYPE_EMPTY:
        return marker_action(described, made);
    default:
        if ((unsigned)described->type > CU_GRAPH_NODE_TYPE_CONDITIONAL)
            return CU_INVALID("%d is not a type of node", (int)described->type);
        return CU_UNSUPPORTED("the CPU device cannot add a node of type %d", (int)described->type);
    }
}

/* Makes the action that is to replace `old`. The caller must not hold the work lock. */
static CUresult node_replacement(const action *old, CUgraphNodeParams *described, action **made) {
    CU_REQUIRE(described);
    if (described->type == CU_GRAPH_NODE_TYPE_MEM_ALLOC || described->type == CU_GRAPH_NODE_TYPE_MEM_FREE)
        return CU_UNSUPPORTED("a node that allocates or frees memory cannot be changed");
    if (described->type == CU_GRAPH_NODE_TYPE_KERNEL && old->node.type == described->type)
        return kernel_action_update(old, &described->kernel, made);
    return node_action(described, made);
}

CUresult cpu_cuGraphAddNode(CUgraphNode *handle, CUgraph graph_handle, const CUgraphNode *after,
                            const CUgraphEdgeData *data, size_t count, CUgraphNodeParams *described) {
    HELD action *work = NULL;
    graph *parent;
    node *added;
    CU_REQUIRE(handle);
    CU_TRY(node_action(described, &work));
    WORK_LOCKED;
    CU_TRY(graph_find(graph_handle, &parent));
    CU_TRY(graph_add(parent, work, after, data, count, &added));
    *handle = added->base.handle;
    return CUDA_SUCCESS;
}

CUresult cpu_cuGraphNodeSetParams(CUgraphNode handle, CUgraphNodeParams *described) {
    HELD action *old = NULL;
    HELD action *work = NULL;
    node *named;
    {
        WORK_LOCKED;
        CU_TRY(node_find(handle, &named));
        old = object_retain(named->work);
    }
    CU_TRY(node_replacement(old, described, &work));
    WORK_LOCKED;
    CU_TRY(node_find_typed(handle, described->type, &named));
    return node_assign(named, work);
}

CUresult cpu_cuGraphExecNodeSetParams(CUgraphExec handle, CUgraphNode original,
                                      CUgraphNodeParams *described) {
    HELD action *old = NULL;
    HELD action *work = NULL;
    node *found;
    {
        WORK_LOCKED;
        CU_TRY(executable_find_node(handle, original, &found));
        old = object_retain(found->work);
    }
    CU_TRY(node_replacement(old, described, &work));
    WORK_LOCKED;
    CU_TRY(executable_find_node(handle, original, &found));
    if (node_type(found) != described->type || !node_may_become(&found->work->node, described))
        return CU_INVALID("a node keeps its type, and a copy or a memset of several rows keeps its shape");
    if (!found->child)
        return node_assign(found, work);
    return graph_update(found->child, described->graph.graph, &(CUgraphExecUpdateResultInfo){0});
}

CUresult cpu_cuGraphNodeGetType(CUgraphNode handle, CUgraphNodeType *type) {
    node *named;
    CU_REQUIRE(type);
    WORK_LOCKED;
    CU_TRY(node_find(handle, &named));
    *type = node_type(named);
    return CUDA_SUCCESS;
}

CUresult cpu_cuGraphChildGraphNodeGetGraph(CUgraphNode handle, CUgraph *child) {
    node *named;
    CU_REQUIRE(child);
    WORK_LOCKED;
    CU_TRY(node_find_typed(handle, CU_GRAPH_NODE_TYPE_GRAPH, &named));
    *child = named->child->base.handle;
    return CUDA_SUCCESS;
}

/* A typed call's struct is the start of one member of the general description, which is at `offset`. */

static CUresult read_typed(CUgraphNode handle, CUgraphNodeType type, size_t offset, void *value,
                           size_t size) {
    node *named;
    CU_REQUIRE(value);
    WORK_LOCKED;
    CU_TRY(node_find_typed(handle, type, &named));
    memcpy(value, (const char *)&named->work->node + offset, size);
    return CUDA_SUCCESS;
}

/* Copies a typed description into a general one, and gives that, or null if `value` is null. */
static CUgraphNodeParams *describe(CUgraphNodeParams *general, size_t offset, const void *value,
                                   size_t size) {
    if (!value)
        return NULL;
    memcpy((char *)general + offset, value, size);
    return general;
}

#define READ(kind, member) \
    read_typed(handle, CU_GRAPH_NODE_TYPE_##kind, offsetof(CUgraphNodeParams, member), value, sizeof *value)
#define DESCRIBE(kind, member, value)                                                                      \
    describe(&(CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_##kind}, offsetof(CUgraphNodeParams, member), \
             value, sizeof *(value))
#define ADDING CUgraphNode *handle, CUgraph parent, const CUgraphNode *after, size_t count
#define ADD(described) cpu_cuGraphAddNode(handle, parent, after, NULL, count, described)

/* NOLINTBEGIN(bugprone-macro-parentheses, bugprone-sizeof-expression): types are arguments, and some are
 * handles. */
#define GET_AND_SET(Name, kind, member, type)                                          \
    CUresult cpu_cuGraph##Name##NodeGetParams(CUgraphNode handle, type *value) {       \
        return READ(kind, member);                                                     \
    }                                                                                  \
    CUresult cpu_cuGraph##Name##NodeSetParams(CUgraphNode handle, const type *value) { \
        return cpu_cuGraphNodeSetParams(handle, DESCRIBE(kind, member, value));        \
    }
#define PLAIN_NODE(Name, kind, member, type)                                                     \
    GET_AND_SET(Name, kind, member, type)                                                        \
    CUresult cpu_cuGraphAdd##Name##Node(ADDING, const type *value) {                             \
        return ADD(DESCRIBE(kind, member, value));                                               \
    }                                                                                            \
    CUresult cpu_cuGraphExec##Name##NodeSetParams(CUgraphExec exec_handle, CUgraphNode handle,   \
                                                  const type *value) {                           \
        return cpu_cuGraphExecNodeSetParams(exec_handle, handle, DESCRIBE(kind, member, value)); \
    }
#define NODE_WITH_CONTEXT(Name, kind, member, context_member, type)                            \
    GET_AND_SET(Name, kind, member, type)                                                      \
    static CUgraphNodeParams *place_##Name(CUgraphNodeParams *described, CUcontext ctx) {      \
        if (described)                                                                         \
            described->context_member = ctx;                                                   \
        return described;                                                                      \
    }                                                                                          \
    CUresult cpu_cuGraphAdd##Name##Node(ADDING, const type *value, CUcontext ctx) {            \
        return ADD(place_##Name(DESCRIBE(kind, member, value), ctx));                          \
    }                                                                                          \
    CUresult cpu_cuGraphExec##Name##NodeSetParams(CUgraphExec exec_handle, CUgraphNode handle, \
                                                  const type *value, CUcontext ctx) {          \
        return cpu_cuGraphExecNodeSetParams(exec_handle, handle,                               \
                                            place_##Name(DESCRIBE(kind, member, value), ctx)); \
    }
#define EVENT_NODE(Name, kind, member)                                                            \
    CUresult cpu_cuGraphAdd##Name##Node(ADDING, CUevent value) {                                  \
        return ADD(DESCRIBE(kind, member, &value));                                               \
    }                                                                                             \
    CUresult cpu_cuGraph##Name##NodeGetEvent(CUgraphNode handle, CUevent *value) {                \
        return READ(kind, member);                                                                \
    }                                                                                             \
    CUresult cpu_cuGraph##Name##NodeSetEvent(CUgraphNode handle, CUevent value) {                 \
        return cpu_cuGraphNodeSetParams(handle, DESCRIBE(kind, member, &value));                  \
    }                                                                                             \
    CUresult cpu_cuGraphExec##Name##NodeSetEvent(CUgraphExec exec_handle, CUgraphNode handle,     \
                                                 CUevent value) {                                 \
        return cpu_cuGraphExecNodeSetParams(exec_handle, handle, DESCRIBE(kind, member, &value)); \
    }

PLAIN_NODE(Kernel, KERNEL, kernel, CUDA_KERNEL_NODE_PARAMS)
PLAIN_NODE(Host, HOST, host, CUDA_HOST_NODE_PARAMS)
NODE_WITH_CONTEXT(Memcpy, MEMCPY, memcpy.copyParams, memcpy.copyCtx, CUDA_MEMCPY3D)
NODE_WITH_CONTEXT(Memset, MEMSET, memset, memset.ctx, CUDA_MEMSET_NODE_PARAMS)
EVENT_NODE(EventRecord, EVENT_RECORD, eventRecord)
EVENT_NODE(EventWait, WAIT_EVENT, eventWait)

CUresult cpu_cuGraphAddEmptyNode(ADDING) {
    return ADD(&(CUgraphNodeParams){.type = CU_GRAPH_NODE_TYPE_EMPTY});
}

CUresult cpu_cuGraphAddChildGraphNode(ADDING, CUgraph child) {
    return ADD(DESCRIBE(GRAPH, graph, &child));
}

CUresult cpu_cuGraphExecChildGraphNodeSetParams(CUgraphExec exec_handle, CUgraphNode handle, CUgraph child) {
    return cpu_cuGraphExecNodeSetParams(exec_handle, handle, DESCRIBE(GRAPH, graph, &child));
}
/* NOLINTEND(bugprone-macro-parentheses, bugprone-sizeof-expression) */

CUresult cpu_cuGraphAddMemAllocNode(ADDING, CUDA_MEM_ALLOC_NODE_PARAMS *value) {
    CU_REQUIRE(value);
    CUgraphNodeParams *described = DESCRIBE(MEM_ALLOC, alloc, value);
    CU_TRY(ADD(described));
    value->dptr = described->alloc.dptr;
    return CUDA_SUCCESS;
}

CUresult cpu_cuGraphMemAllocNodeGetParams(CUgraphNode handle, CUDA_MEM_ALLOC_NODE_PARAMS *value) {
    return READ(MEM_ALLOC, alloc);
}

CUresult cpu_cuGraphAddMemFreeNode(ADDING, CUdeviceptr address) {
    return ADD(DESCRIBE(MEM_FREE, free, &address));
}

CUresult cpu_cuGraphMemFreeNodeGetParams(CUgraphNode handle, CUdeviceptr *value) {
    return READ(MEM_FREE, free);
}

/* The attributes of kernel nodes */

static CUresult find_kernel_node(CUgraphNode handle, node **found) {
    return node_find_typed(handle, CU_GRAPH_NODE_TYPE_KERNEL, found);
}

static CUresult assign(node *self, const launch_attributes *attributes) {
    HELD action *work = NULL;
    CU_TRY(kernel_action_with(self->work, attributes, &work));
    return node_assign(self, work);
}

CUresult cpu_cuGraphKernelNodeGetAttribute(CUgraphNode handle, CUkernelNodeAttrID id,
                                           CUkernelNodeAttrValue *value) {
    node *named;
    CU_REQUIRE(value);
    WORK_LOCKED;
    CU_TRY(find_kernel_node(handle, &named));
    return launch_attributes_get(kernel_action_attributes(named->work), id, value);
}

CUresult cpu_cuGraphKernelNodeSetAttribute(CUgraphNode handle, CUkernelNodeAttrID id,
                                           const CUkernelNodeAttrValue *value) {
    node *named;
    CU_REQUIRE(value);
    WORK_LOCKED;
    CU_TRY(find_kernel_node(handle, &named));
    if (id == CU_LAUNCH_ATTRIBUTE_IGNORE || id == CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION)
        return CU_INVALID("%d is not an attribute of a kernel node", (int)id);
    launch_attributes attributes = *kernel_action_attributes(named->work);
    CU_TRY(launch_attributes_set(&attributes, id, value));
    return assign(named, &attributes);
}

CUresult cpu_cuGraphKernelNodeCopyAttributes(CUgraphNode target_handle, CUgraphNode source_handle) {
    node *target, *source;
    WORK_LOCKED;
    CU_TRY(find_kernel_node(target_handle, &target));
    CU_TRY(find_kernel_node(source_handle, &source));
    return assign(target, kernel_action_attributes(source->work));
}
