/* Open addressing with linear probing, at most half full. */
#include "base/map.h"

#include "base/error.h"

#include <stdlib.h>

static size_t first_probe(const word_map *map, uintptr_t key) {
    return (size_t)((key * UINT64_C(0x9E3779B97F4A7C15)) >> 32) & (map->capacity - 1);
}

/* The entry that holds `key`, or the empty one where it would go. */
static struct map_entry *probe(const word_map *map, uintptr_t key) {
    size_t at = first_probe(map, key);
    while (map->entries[at].key && map->entries[at].key != key)
        at = (at + 1) & (map->capacity - 1);
    return &map->entries[at];
}

uintptr_t map_get(const word_map *map, uintptr_t key) {
    return map->count ? probe(map, key)->value : 0;
}

static cupric_status grow(word_map *map) {
    word_map larger = {.capacity = map->capacity ? 2 * map->capacity : 16, .count = map->count};
    larger.entries = calloc(larger.capacity, sizeof *larger.entries);
    if (!larger.entries)
        return FAIL_NO_MEMORY();
    for (size_t i = 0; i < map->capacity; i++)
        if (map->entries[i].key)
            *probe(&larger, map->entries[i].key) = map->entries[i];
    free(map->entries);
    *map = larger;
    return CUPRIC_OK;
}

cupric_status map_put(word_map *map, uintptr_t key, uintptr_t value) {
    if (2 * map->count >= map->capacity)
        TRY(grow(map));
    struct map_entry *entry = probe(map, key);
    map->count += !entry->key;
    *entry = (struct map_entry){key, value};
    return CUPRIC_OK;
}

bool map_remove(word_map *map, uintptr_t key) {
    if (!map_get(map, key))
        return false;
    /* Close the gap: move back each following entry that a probe would no longer find, because it would stop
     * at the gap. */
    size_t mask = map->capacity - 1, gap = (size_t)(probe(map, key) - map->entries);
    for (size_t at = (gap + 1) & mask; map->entries[at].key; at = (at + 1) & mask) {
        if (((at - first_probe(map, map->entries[at].key)) & mask) >= ((at - gap) & mask)) {
            map->entries[gap] = map->entries[at];
            gap = at;
        }
    }
    map->entries[gap] = (struct map_entry){0};
    map->count--;
    return true;
}

void map_clear(word_map *map) {
    free(map->entries);
    *map = (word_map){0};
}
