/* The thread's error message, for functions such as cuGetErrorString, whose callers may keep the pointer. */
#ifndef CUPRIC_BASE_ERROR_TEXT_H
#define CUPRIC_BASE_ERROR_TEXT_H

/* A copy of the calling thread's message after `prefix`, if its latest failure had this code and a message.
 * Otherwise, or when out of memory, null. The pointer stays valid for ever, but its text is overwritten once
 * the thread has ended or asked for 16 more. */
const char *error_text_for_code(int code, const char *prefix);

#endif
