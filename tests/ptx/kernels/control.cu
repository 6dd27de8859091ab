#include "common.cuh"

KERNEL(collatz, 3, 90) {
    unsigned steps = 0;
    for (u64 n = in[ID] % 100000 + 1; n != 1; steps++)
        n = n & 1 ? 3 * n + 1 : n / 2;
    out[ID] = steps;
}

KERNEL(interpreter, 2, 64) {
    unsigned value = in[ID];
    for (int step = 0; step < 40; step++) {
        unsigned code = in[200 + ID * 40 + step];
        switch (code % 13) {
        case 0: value += code; break;
        case 1: value *= 5; // falls through
        case 2: value ^= value >> 7; break;
        case 3: step += value & 3; continue;
        case 4: value = __brev(value); break;
        case 5: while (value % 7) value += 11; break;
        case 6: out[200 + ID]++; break;
        case 7: value /= code % 9 + 1; break;
        case 8: value = in[value % 1000]; break;
        case 9: if (value % 16 == 0) return; break;
        case 10: value = ~value; break;
        case 11: if (value % 8 == 0) goto done;
        }
    }
done:
    out[ID] = value;
}

__device__ unsigned ackermann(unsigned m, unsigned n) {
    return !m ? n + 1 : ackermann(m - 1, n ? ackermann(m, n - 1) : 1);
}

KERNEL(recursion, 1, 64) { out[ID] = ackermann(in[ID] % 3, in[ID + 64] % 4); }

__device__ unsigned descend(const unsigned *above, int depth);

__device__ __noinline__ unsigned turn(unsigned *above, int depth) {
    above[depth % 2] += depth;
    return descend(above, depth - 1) * 3;
}

__device__ __noinline__ unsigned descend(const unsigned *above, int depth) {
    unsigned own[2] = {above[1] + 1, above[0] * 5};
    return depth <= 0 ? own[0] : turn(own, depth) + own[0] - own[1];
}

KERNEL(mutual_recursion_with_frames, 2, 48) { out[ID] = descend(in + ID, in[ID] % 5); }

__device__ float halve(float x) { return x / 2; }
__device__ float square(float x) { return x * x; }
__device__ float root(float x) { return sqrtf(fabsf(x)); }
__device__ float (*steps[])(float) = {halve, square, root};

KERNEL(function_pointers, 2, 64) {
    float x = real(in[ID]);
    for (int i = 0; i < 5; i++)
        x = steps[in[ID + 128 * i] % 3](x);
    as<float>(out)[ID] = x;
}

struct shape {
    __device__ virtual unsigned area() const = 0;
};
struct box : shape {
    unsigned short width, height;
    __device__ unsigned area() const override { return width * height; }
};
struct pair : shape {
    const shape *parts[2];
    __device__ unsigned area() const override { return parts[0]->area() + parts[1]->area(); }
};

KERNEL(virtual_calls, 1, 96) {
    box boxes[2];
    pair pairs[2];
    const shape *all[] = {boxes, boxes + 1, pairs, pairs + 1};
    for (int i = 0; i < 2; i++) {
        boxes[i].width = in[ID + 100 * i] % 1000, boxes[i].height = ID;
        pairs[i].parts[0] = all[in[ID] % (2 + i)], pairs[i].parts[1] = all[1 + i];
    }
    out[ID] = all[in[ID + 300] % 4]->area();
}

struct record {
    signed char tag;
    short pair[3];
    double weight;
    float4 colour;
};

__device__ __noinline__ record blend(record a, bool flip, const record b, signed char by) {
    a.tag += by, a.pair[flip] -= b.pair[2], a.weight += b.weight, a.colour.z = b.colour.x;
    return a;
}

KERNEL(structs_by_value, 1, 64) {
    record a = {(signed char)in[ID], {1, -2, (short)in[ID]}, real(in + ID), {real(in[ID]), 2, 3, 4}};
    record made = blend(a, ID & 1, blend(a, true, a, -3), in[ID + 64]);
    as<float4>(out)[ID] = {(float)made.tag, (float)made.pair[0] - made.pair[1], (float)made.weight, made.colour.z};
}

__device__ __noinline__ unsigned from_neighbour(unsigned value) {
    __shared__ unsigned passed[96];
    passed[threadIdx.x] = value;
    __syncthreads();
    value = passed[(threadIdx.x + 37) % 96];
    __syncthreads();
    return value;
}

KERNEL(barrier_in_a_call, 2, 96) { out[ID] = from_neighbour(from_neighbour(in[ID]) + ID); }

KERNEL(early_exit, 2, 128) {
    __shared__ unsigned values[128];
    values[threadIdx.x] = in[ID];
    if (threadIdx.x >= 70)
        return;
    __syncthreads();
    out[ID] = values[69 - threadIdx.x];
}

KERNEL(spin_lock, 3, 64) {
    while (atomicCAS(out, 0, 1))
        ;
    __threadfence();
    ((volatile unsigned *)out)[1] += in[ID];
    __threadfence();
    atomicExch(out, 0);
}

// Each thread waits for the one after it, in its own warp or the next.
KERNEL(relay, 1, 40) {
    volatile unsigned *turn = out, *value = out + 1;
    while (*turn != 39 - ID)
        ;
    out[2 + ID] = *value = *value * 33 + in[ID];
    __threadfence();
    *turn = 40 - ID;
}

KERNEL(producer_and_consumer, 2, 64) {
    __shared__ unsigned slot[32];
    for (int round = 0; round < 5; round++) {
        if (threadIdx.x < 32) {
            slot[MY_LANE] = in[ID + 128 * round];
            asm volatile("bar.arrive 1, 64; barrier.sync 2, 64;" ::: "memory");
        } else {
            asm volatile("bar.sync 1, 64;" ::: "memory");
            out[ID] = out[ID] * 7 + slot[31 - MY_LANE];
            asm volatile("barrier.arrive 2, 64;" ::: "memory");
        }
    }
}
