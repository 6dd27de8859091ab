#include "cpu/graph/dot.h"

#include "cpu/work/kernel_action.h"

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
        for (size_t j = 0; j < each->dependencies.count; j++)
            fprintf(file, "\"%p\" -> \"%p\";\n", each->dependencies.items[j].from->base.handle,
                    each->base.handle);
        if (each->child)
            print_graph(file, each->child);
    }
    fputs("}\n", file);
}

void graph_write_dot(const graph *self, FILE *file) {
    fputs("digraph dot {\n", file);
    print_graph(file, self);
    fputs("}\n", file);
}
