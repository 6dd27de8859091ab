/* Adding nodes, and reading and changing what they do. Each typed call becomes the general one. */
#include "cpu/api/entry.h"
#include "cpu/graph/graph.h"
#include "cpu/stream/event.h"
#include "cpu/stream/ordered_memory.h"
#include "cpu/work/launch_attributes.h"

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

/* Fills in an allocation's address. */
static CUresult node_action(CUgraphNodeParams *described, action **made) {
    CU_REQUIRE(described);
    switch (described->type) {
    case CU_GRAPH_NODE_TYPE_KERNEL:
        return kernel_action(&described->kernel, made);
    case CU_GRAPH_NODE_TYPE_MEMCPY:
        CU_TRY(check_context(described->memcpy.copyCtx));
        return copy_action(&described->memcpy.copyParams, made);
    case CU_GRAPH_NODE_TYPE_MEMSET:
        CU_TRY(check_context(described->memset.ctx));
        return fill_action(&described->memset, made);
    case CU_GRAPH_NODE_TYPE_HOST:
        return host_action(described->host.fn, described->host.userData, made);
    case CU_GRAPH_NODE_TYPE_MEM_ALLOC:
        return allocate_action(&described->alloc, made);
    case CU_GRAPH_NODE_TYPE_MEM_FREE:
        return free_action(described->free.dptr, made);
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

CUresult node_replacement(const action *old, CUgraphNodeParams *described, action **made) {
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
    graph *home;
    node *added;
    CU_REQUIRE(handle);
    CU_TRY(node_action(described, &work));
    WORK_LOCKED;
    CU_TRY(graph_find(graph_handle, &home));
    CU_TRY(graph_add(home, work, after, data, count, &added));
    *handle = added->base.handle;
    return CUDA_SUCCESS;
}

CUresult node_find_typed(CUgraphNode handle, CUgraphNodeType type, node **found) {
    CU_TRY(node_find(handle, found));
    if (node_type(*found) != type)
        return CU_INVALID("the node has type %d, not %d", (int)node_type(*found), (int)type);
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

/* Null if `value` is. */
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
#define ADDING CUgraphNode *handle, CUgraph home, const CUgraphNode *after, size_t count
#define ADD(described) cpu_cuGraphAddNode(handle, home, after, NULL, count, described)

/* NOLINTBEGIN(bugprone-macro-parentheses, bugprone-sizeof-expression): types are arguments, and some are
 * handles. */
#define GET_AND_SET(Name, kind, member, type)                                          \
    CUresult cpu_cuGraph##Name##NodeGetParams(CUgraphNode handle, type *value) {       \
        return READ(kind, member);                                                     \
    }                                                                                  \
    CUresult cpu_cuGraph##Name##NodeSetParams(CUgraphNode handle, const type *value) { \
        return cpu_cuGraphNodeSetParams(handle, DESCRIBE(kind, member, value));        \
    }
#define PLAIN_NODE(Name, kind, member, type)                                                    \
    GET_AND_SET(Name, kind, member, type)                                                       \
    CUresult cpu_cuGraphAdd##Name##Node(ADDING, const type *value) {                            \
        return ADD(DESCRIBE(kind, member, value));                                              \
    }                                                                                           \
    CUresult cpu_cuGraphExec##Name##NodeSetParams(CUgraphExec executable, CUgraphNode handle,   \
                                                  const type *value) {                          \
        return cpu_cuGraphExecNodeSetParams(executable, handle, DESCRIBE(kind, member, value)); \
    }
#define NODE_WITH_CONTEXT(Name, kind, member, context_member, type)                              \
    GET_AND_SET(Name, kind, member, type)                                                        \
    static CUgraphNodeParams *place_##Name(CUgraphNodeParams *described, CUcontext where) {      \
        if (described)                                                                           \
            described->context_member = where;                                                   \
        return described;                                                                        \
    }                                                                                            \
    CUresult cpu_cuGraphAdd##Name##Node(ADDING, const type *value, CUcontext where) {            \
        return ADD(place_##Name(DESCRIBE(kind, member, value), where));                          \
    }                                                                                            \
    CUresult cpu_cuGraphExec##Name##NodeSetParams(CUgraphExec executable, CUgraphNode handle,    \
                                                  const type *value, CUcontext where) {          \
        return cpu_cuGraphExecNodeSetParams(executable, handle,                                  \
                                            place_##Name(DESCRIBE(kind, member, value), where)); \
    }
#define EVENT_NODE(Name, kind, member)                                                           \
    CUresult cpu_cuGraphAdd##Name##Node(ADDING, CUevent value) {                                 \
        return ADD(DESCRIBE(kind, member, &value));                                              \
    }                                                                                            \
    CUresult cpu_cuGraph##Name##NodeGetEvent(CUgraphNode handle, CUevent *value) {               \
        return READ(kind, member);                                                               \
    }                                                                                            \
    CUresult cpu_cuGraph##Name##NodeSetEvent(CUgraphNode handle, CUevent value) {                \
        return cpu_cuGraphNodeSetParams(handle, DESCRIBE(kind, member, &value));                 \
    }                                                                                            \
    CUresult cpu_cuGraphExec##Name##NodeSetEvent(CUgraphExec executable, CUgraphNode handle,     \
                                                 CUevent value) {                                \
        return cpu_cuGraphExecNodeSetParams(executable, handle, DESCRIBE(kind, member, &value)); \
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

CUresult cpu_cuGraphExecChildGraphNodeSetParams(CUgraphExec executable, CUgraphNode handle, CUgraph child) {
    return cpu_cuGraphExecNodeSetParams(executable, handle, DESCRIBE(GRAPH, graph, &child));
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
