#include "ptx/front/analysis.h"

#include <stdlib.h>

cupric_status analyse_function(ptx_function *function) {
    const ptx_body *body = function->body;
    value_facts *facts = calloc(body->value_count, sizeof *facts);
    if (!facts)
        return FAIL_NO_MEMORY();
    facts[VALUE_ZERO].is_literal = true;
    for (size_t i = 0; i < body->launch_constants.count; i++) {
        const ptx_constant *constant = &body->launch_constants.items[i];
        if (constant->kind == CONSTANT_LITERAL)
            facts[constant->value] = (value_facts){.bits = constant->bits, .is_literal = true};
    }
    wait_loops_mark(function, facts);
    cupric_status status = liveness_analyse(function, facts);
    free(facts);
    return status;
}
