#include "cpu/work/action.h"

CUresult action_create(const object_type *type, CUgraphNodeType kind, action **made) {
    *made = object_create(type);
    if (!*made)
        return CU_NO_MEMORY();
    (*made)->node.type = kind;
    return CUDA_SUCCESS;
}

CUresult marker_action(const CUgraphNodeParams *described, action **made) {
    static const object_type marker_type = {.name = "marker", .size = sizeof(action)};
    CU_TRY(action_create(&marker_type, described->type, made));
    (*made)->node = *described;
    return CUDA_SUCCESS;
}
