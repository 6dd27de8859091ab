/* Drawing a graph in the DOT language. */
#include "cpu/api/entry.h"
#include "cpu/graph/graph.h"

#include <stdio.h>
#include <string.h>

static const char *type_name(CUgraphNodeType type) {
#define X(name) [name] = #name,
    static const char *const names[] = {CUgraphNodeType_VALUES(X)};
#undef X
    return names[type] + strlen("CU_GRAPH_NODE_TYPE_");
}

/* A name that PTX allows needs no quoting inside a label. */
static void print_graph(FILE *file, const graph *self) {
    fprintf(file, "subgraph \"cluster_%p\" {\n", self->base.handle);
    for (size_t i = 0; i < self->nodes.count; i++) {
        const node *each = self->nodes.items[i];
        fprintf(file, "\"%p\" [label=\"%zu\\n%s\\n%s\"];\n", each->base.handle, i, type_name(node_type(each)),
                node_type(each) == CU_GRAPH_NODE_TYPE_KERNEL ? kernel_action_name(each->work) : "");
        for (size_t j = 0; j < each->after.count; j++)
            fprintf(file, "\"%p\" -> \"%p\";\n", each->after.items[j].from->base.handle, each->base.handle);
        if (each->child)
            print_graph(file, each->child);
    }
    fputs("}\n", file);
}

static CUresult print_document(FILE *file, CUgraph handle) {
    graph *named;
    WORK_LOCKED;
    CU_TRY(graph_find(handle, &named));
    fputs("digraph dot {\n", file);
    print_graph(file, named);
    fputs("}\n", file);
    return CUDA_SUCCESS;
}

CUresult cpu_cuGraphDebugDotPrint(CUgraph handle, const char *path, unsigned flags) {
    (void)flags; /* they ask for more detail in the labels */
    CU_REQUIRE(path);
    CU_TRY(cpu_cuGraphGetNodes(handle, NULL, &(size_t){0}));
    FILE *file = fopen(path, "we");
    CUresult result = file ? print_document(file, handle) : CUDA_SUCCESS;
    bool failed = !file || ferror(file);
    if ((file && fclose(file) != 0) || failed)
        return CU_FAIL(CUDA_ERROR_OPERATING_SYSTEM, "cannot write %s: %m", path);
    return result;
}
