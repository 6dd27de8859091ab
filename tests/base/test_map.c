/* The map agrees with a plain array under random insertions and removals. */
// LINK: cupric_base
// MARKERS: slow_under_tsan
#include "../support/check.h"
#include "base/map.h"

#define KEYS 500

int main(void) {
    word_map map = {0};
    uintptr_t expected[KEYS + 1] = {0};
    CHECK_EQUAL(map_get(&map, 7), 0);
    CHECK(!map_remove(&map, 7));
    unsigned seed = 1;
    for (uintptr_t step = 1; step <= 50000; step++) {
        uintptr_t key = 1 + (uintptr_t)rand_r(&seed) % KEYS;
        if (rand_r(&seed) % 2) {
            CHECK_OK(map_put(&map, key << 12, step));
            expected[key] = step;
        } else {
            CHECK_EQUAL(map_remove(&map, key << 12), expected[key] != 0);
            expected[key] = 0;
        }
        size_t count = 0;
        for (key = 1; key <= KEYS; key++) {
            CHECK_EQUAL(map_get(&map, key << 12), expected[key]);
            count += expected[key] != 0;
        }
        CHECK_EQUAL(map.count, count);
    }
    CHECK_EQUAL(map_get(&map, 0), 0);
    map_clear(&map);
    CHECK_EQUAL(map_get(&map, 1 << 12), 0);
}
