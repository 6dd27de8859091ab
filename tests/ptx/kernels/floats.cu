#include "common.cuh"

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

KERNEL(saxpy, 7, 96) {
    for (int i = ID; i < 5001; i += gridDim.x * blockDim.x)
        as<float>(out)[i] = 2.5f * real(in[i]) + real(in[i + 6000]);
}

KERNEL(mandelbrot, (3, 3, 1), (16, 8, 1)) {
    int column = ID, row = blockIdx.y * blockDim.y + threadIdx.y, steps = 0;
    float x = 0, y = 0;
    for (; steps < 200 && fmaf(x, x, y * y) < 4; steps++) {
        float next = fmaf(x, x, fmaf(-y, y, fmaf(column, 0.05f, -2)));
        y = fmaf(2 * x, y, fmaf(row, 0.05f, -0.6f));
        x = next;
    }
    out[row * 48 + column] = steps;
}

KERNEL(gravity, 2, 64) {
    __shared__ double3 bodies[64];
    double3 own = bodies[threadIdx.x] = {real(in + 6 * ID), real(in + 6 * ID + 2), real(in + 6 * ID + 4)};
    __syncthreads();
    double pull = 0;
    for (double3 other : bodies) {
        double x = other.x - own.x, y = other.y - own.y, z = other.z - own.z;
        double square = fma(x, x, fma(y, y, fma(z, z, 0.01)));
        pull += x / (square * sqrt(square));
    }
    as<double>(out)[ID] = pull;
}

KERNEL(intervals, 2, 64) {
    float low = real(in[ID]), high = low;
    double below = real(in + ID), above = below;
    for (int i = 1; i < 9; i++) {
        low = __fadd_rd(__fdiv_rd(low, 3), __fsqrt_rd(i));
        high = __fmaf_ru(high, __frcp_ru(3), __fsqrt_ru(i));
        below = __dadd_rz(__ddiv_rd(below, 7), __dsqrt_rd(i));
        above = __fma_ru(above, __drcp_ru(7), __dsqrt_ru(i));
    }
    as<float4>(out)[ID] = {low, high, __double2float_rd(below), __double2float_ru(above - below)};
}

KERNEL(compensated_sum, 1, 64) {
    float sum = 0, lost = 0;
    for (int i = ID; i < 16384; i += 64) {
        float term = __uint_as_float(in[i] & 0xc7ffffff) - lost, next = sum + term;
        lost = next - sum - term;
        sum = next;
    }
    as<float2>(out)[ID] = {sum, lost};
}

KERNEL(rounding, 2, 128) {
    float x = real(in[ID]) * 1000;
    double y = real(in + ID) * 1e12;
    float *mine = as<float>(out) + 8 * ID;
    int exponent;
    mine[0] = floorf(x) + 2 * ceilf(x) + 4 * truncf(x) + 8 * rintf(x) + 16 * roundf(x);
    mine[1] = llrint(y) % 100000 + llround(y) % 1000;
    mine[2] = frexpf(x, &exponent);
    mine[3] = ldexpf(x, -20 * exponent);
    mine[4] = fmodf(x, 3.7f);
    mine[5] = remainder(y, 1234.5);
    mine[6] = nextafterf(x, 0);
    mine[7] = fdimf(copysignf(x, y), __saturatef(x));
}

#define EACH(function) *next = function(x), next += 128;

KERNEL(float_library, 1, 128) {
    float x = ldexpf(real(in[ID]), MY_LANE % 8 * 5 - 6), *next = as<float>(out) + ID;
    EACH(sinf) EACH(cosf) EACH(sinpif) EACH(cospif) EACH(logbf)
    x = fabsf(x);
    EACH(logf) EACH(log2f) EACH(log10f) EACH(log1pf) EACH(sqrtf)
}

KERNEL(double_library, 1, 128) {
    double x = ldexp(real(in + ID), MY_LANE % 8 * 7 - 9), *next = as<double>(out) + ID;
    EACH(sin) EACH(cos) EACH(sinpi) EACH(exp) EACH(exp2) EACH(exp10) EACH(expm1) EACH(erf)
}

KERNEL(half_dot_product, 2, 64) {
    half2 sum = {0, 0}, most = {0, 0};
    for (int i = 0; i < 20; i++) {
        half2 pair = __floats2half2_rn(real(in[ID + 128 * i]), real(in[ID + 128 * i + 3000]));
        sum = __hfma2(pair, __lowhigh2highlow(pair), __hmul2_rn(sum, pair) * half2{0.125, 0.125});
        most = __hmax2(most, __habs2(pair));
    }
    as<half2>(out)[ID] = sum;
    out[ID + 128] = __hgt2_mask(sum, most) ^ __half2int_rz(most.x) ^ __hlt(sum.x, sum.y) << 8;
}

KERNEL(bfloat_layer, 1, 96) {
    nv_bfloat162 sum = __float2bfloat162_rn(0.5f);
    for (int i = 0; i < 16; i++)
        sum = __hfma2_relu(__float22bfloat162_rn({real(in[ID * 16 + i]), real(in[i])}), {0.75, -0.25}, sum);
    as<nv_bfloat162>(out)[ID] = sum;
    as<float>(out)[ID + 96] = (float)__hsub(sum.x, __double2bfloat16(real(in + ID))) + __bfloat162int_rn(sum.y);
}

KERNEL(quantise, 2, 128) {
    float4 values = {real(in[ID]), real(in[ID + 256]) * 100, real(in[ID + 512]) / 500, real(in[ID + 768]) * 9e3f};
    __nv_fp8x4_e4m3 fine(values);
    __nv_fp8x4_e5m2 coarse(values);
    as<uint4>(out)[ID] = {fine.__x, coarse.__x, __float_as_uint(float4(fine).y), __float_as_uint(float4(coarse).z)};
}
