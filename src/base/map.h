/* A hash map from one nonzero word to another. Zero-initialise it; the caller does the locking. */
#ifndef CUPRIC_BASE_MAP_H
#define CUPRIC_BASE_MAP_H

#include <cupric/status.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    struct map_entry {
        uintptr_t key, value;
    } * entries;
    size_t capacity, count;
} word_map;

/* The value under `key`, or 0. */
uintptr_t map_get(const word_map *map, uintptr_t key);

/* Adds or replaces. It fails only when out of memory, and then changes nothing. Straight after a removal it
 * cannot fail. */
cupric_status map_put(word_map *map, uintptr_t key, uintptr_t value);

/* Whether `key` was there. */
bool map_remove(word_map *map, uintptr_t key);

/* Frees the storage and leaves the map empty and usable. */
void map_clear(word_map *map);

#endif
