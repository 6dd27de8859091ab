#include "ptx/machine/simd.h"

#include <pthread.h>
#include <stdbool.h>

atomic_bool simd_has_avx2;

#ifdef __x86_64__
#include <cpuid.h>

static void detect(void) {
    enum { FEATURES = bit_FMA | bit_OSXSAVE | bit_POPCNT, SYSTEM_SAVES_WIDE_REGISTERS = 6 };
    unsigned a, b, c, d;
    if (!__get_cpuid(1, &a, &b, &c, &d) || (c & FEATURES) != FEATURES ||
        !__get_cpuid_count(7, 0, &a, &b, &c, &d))
        return;
    __asm__ volatile("xgetbv" : "=a"(a), "=d"(d) : "c"(0));
    simd_has_avx2 = b & bit_AVX2 && (a & SYSTEM_SAVES_WIDE_REGISTERS) == SYSTEM_SAVES_WIDE_REGISTERS;
}
#else
static void detect(void) {}
#endif

void simd_detect(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, detect);
}
