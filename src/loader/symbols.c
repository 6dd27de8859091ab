#include "loader/symbols.h"

#include "loader/vendor_fixes/compilers.h"
#include "loader/vendor_fixes/linker_threads.h"
#include "loader/vendor_fixes/older_releases.h"
#include "loader/vendor_fixes/unloads.h"

#include <stdatomic.h>

/* There is no lock: threads that race to fill a slot store the same value. */
static _Atomic any_function slots[SYMBOL_COUNT];

cupric_status cupric__resolve(symbol_id symbol, any_function *function) {
    if ((*function = atomic_load_explicit(&slots[symbol], memory_order_acquire)))
        return CUPRIC_OK;
    TRY(older_releases_find(symbol, function));
    /* A later wrapper runs before an earlier one. */
    *function = linker_threads_wrap(symbol, *function);
    *function = unloads_wrap(symbol, *function);
    *function = compilers_wrap(symbol, *function);
    atomic_store_explicit(&slots[symbol], *function, memory_order_release);
    return CUPRIC_OK;
}
