/* The host memory that our libraries hold, and whether they can still reach it. */
#ifndef CUPRIC_TESTS_FAULTS_HEAP_H
#define CUPRIC_TESTS_FAULTS_HEAP_H

#include <stdbool.h>
#include <stddef.h>

/* Ignores null. A mapping's contents are not searched for pointers. */
void heap_add(void *start, size_t size, bool is_mapping, const void *caller);

/* Takes a range out of the block that holds its start. A size of 0 takes all. Gives the block's size, or 0 if
 * there is none. */
size_t heap_remove(void *start, size_t size);

/* Between these two, the calling thread's own variables count as ways to reach memory. */
void heap_enter_thread(void);
void heap_leave_thread(void);

/* Who allocated a block that no variable of our libraries leads to, or null. Stacks are not searched, so a
 * thread that is still at work can make a block seem lost. */
const void *heap_find_lost(bool counts_mappings);

#endif
