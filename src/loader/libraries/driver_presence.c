#include "loader/libraries/driver_presence.h"

#include "loader/libraries/libraries.h"
#include "loader/libraries/mapped.h"

#include <stdatomic.h>

/* Every file transfer asks this, and a process may have hundreds of libraries. So after a miss they are
 * scanned again only once another library has been loaded. */
bool loader_driver_is_present(void) {
    static atomic_ullong load_count_at_last_miss;
    if (library_is_loaded(CUPRIC_LIBRARY_DRIVER))
        return true;
    unsigned long long load_count = mapped_load_count();
    if (load_count != load_count_at_last_miss && mapped_has("libcuda.so"))
        return true;
    load_count_at_last_miss = load_count;
    return false;
}
