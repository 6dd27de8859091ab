#include "common.cuh"

KERNEL(crc32, 4, 100) {
    unsigned crc = ~0u;
    for (int i = 0; i < 21; i++) {
        crc ^= as<unsigned char>(in)[ID * 21 + i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
    }
    out[ID] = ~crc;
}

KERNEL(rotations, 2, 128) {
    u64 a = as<u64>(in)[ID], b = as<u64>(in)[ID + 256];
    for (int round = 0; round < 12; round++) {
        a += b;
        b = (b << 13 | b >> 51) ^ a;
        a = __funnelshift_l(a, a >> 32, b) * 0x9e3779b97f4a7c15 ^ __byte_perm(a, b, b >> 40);
    }
    as<u64>(out)[ID] = a ^ b;
}

KERNEL(modular_power, 2, 64) {
    u64 modulus = as<u64>(in)[ID] | 1, base = in[ID + 500], result = 1;
    for (unsigned exponent = in[ID + 900] % 1000; exponent; exponent /= 2) {
        if (exponent & 1)
            result = (unsigned __int128)result * base % modulus;
        base = (unsigned __int128)base * base % modulus;
    }
    as<u64>(out)[ID] = result;
}

KERNEL(wide_arithmetic, 2, 64) {
    __int128 a = as<__int128>(in)[ID], b = as<__int128>(in)[ID + 128] >> ID % 100;
    as<__int128>(out)[ID] = a * b + a / b - (a << (in[ID] & 127)) + (__int128)(double)b;
}

KERNEL(greatest_divisor, 3, 70) {
    long long a = (int)in[ID] * 30030LL, b = (short)in[ID + 300] * 210LL;
    while (b) {
        long long rest = a % b;
        a = b;
        b = rest;
    }
    out[ID] = a + (int)in[ID] / 7 + in[ID] % 1000 + (short)in[ID] / ((signed char)in[ID + 1] | 1);
}

KERNEL(bit_tricks, 2, 96) {
    unsigned x = in[ID] >> ID % 33 / 2;
    u64 y = as<u64>(in)[ID];
    out[ID] = __popc(x) + 64 * __clz(x) + 4096 * __ffs(x) + (__popcll(y) << 18) + (__clzll(y >> MY_LANE) << 25);
    out[ID + 200] = __brev(x) ^ __brevll(y) >> 7 ^ __fns(x, MY_LANE, 2) ^ __umul64hi(y, y) ^ __mulhi(x, y);
    out[ID + 400] = __hadd((int)x, (int)y) + __urhadd(x, y) + __mul24(x, y) + __usad(x, y, 3);
}

KERNEL(packed_integers, 2, 128) {
    unsigned a = in[ID], b = in[ID + 256], c = in[ID + 512], *mine = out + 10 * ID;
    mine[0] = __vaddss4(a, b) ^ __vsubus4(b, c);
    mine[1] = __vabsdiffu4(a, b) + __vabsss4(c);
    mine[2] = __vsadu4(a, b) + 1024 * __vsadu2(a, c);
    mine[3] = __vavgs2(a, b) ^ __vcmpgts4(a, c);
    mine[4] = __vmaxs2(a, b) + __vminu4(b, c);
    mine[5] = __dp4a((int)a, (int)b, (int)c);
    mine[6] = __dp2a_hi(a, b, c);
    mine[7] = __vimax3_s16x2_relu(a, b, c);
    mine[8] = __viaddmin_s32(a, b, c);
    mine[9] = __vnegss2(a) ^ __vhaddu4(b, c);
}

KERNEL(decimal_text, 1, 200) {
    char digits[12], *text = as<char>(out) + 12 * ID;
    int count = 0;
    for (unsigned rest = in[ID] >> MY_LANE; rest; rest /= 10)
        digits[count++] = '0' + rest % 10;
    while (count)
        *text++ = digits[--count];
}
