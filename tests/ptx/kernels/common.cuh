// Each kernel gets 16384 random words, as many zeroed ones for its results, and 4 KiB of dynamic shared memory.
// suite.py reads the grid and the block from the source; each is a number, or (x, y, z).
#define KERNEL(name, grid, block) extern "C" __global__ void name(const unsigned *in, unsigned *out)

typedef unsigned long long u64;

#define ID (blockIdx.x * blockDim.x + threadIdx.x)
#define MY_LANE (threadIdx.x % 32)
#define ALL 0xffffffffu

// From -8 to 8.
__device__ inline float real(unsigned bits) { return (int)bits * 0x1p-28f; }
__device__ inline double real(const unsigned *bits) { return (long long)((u64)bits[0] << 32 | bits[1]) * 0x1p-60; }

template <class T> __device__ T *as(unsigned *words) { return (T *)words; }
template <class T> __device__ const T *as(const unsigned *words) { return (const T *)words; }
