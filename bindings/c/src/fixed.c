#include "fixed.h"

#include "maths.h"

static int32_t saturate(int64_t value) { return (int32_t)clamp(value, INT32_MIN, INT32_MAX); }

int32_t npukit_multiply(int32_t a, int32_t b) {
    return saturate(((int64_t)a * b + (1 << 30)) >> 31);
}

int32_t npukit_shift_right(int32_t value, uint32_t shift) {
    if (shift == 0) return value;
    if (shift > 32) return 0;
    return (int32_t)((value + (INT64_C(1) << (shift - 1)) - (value < 0)) >> shift);
}

int32_t npukit_rescale(int32_t value, int32_t multiplier, int32_t shift) {
    if (shift > 0) return npukit_multiply(shift_left(value, (uint32_t)shift), multiplier);
    return npukit_shift_right(npukit_multiply(value, multiplier), 0 - (uint32_t)shift);
}

int32_t npukit_leading_zeros(uint32_t value) {
    int32_t zeros = 32;
    for (; value != 0; value >>= 1) zeros--;
    return zeros;
}

int32_t npukit_reciprocal(int32_t value) {
    const uint32_t zeros = (uint32_t)npukit_leading_zeros((uint32_t)value);
    const int32_t half = (shift_left(value, zeros) & INT32_MAX) / 2 + (1 << 30);
    /* Newton's method with two whole bits. It starts from 48/17 - 32/17 x, the line that is
     * nearest to the reciprocal between 1/2 and 1. */
    int32_t guess = 1515870810 + npukit_multiply(half, -1010580540);
    for (int step = 0; step < 3; step++) {
        const int32_t error = (1 << 29) - npukit_multiply(half, guess);
        guess += 4 * npukit_multiply(guess, error);
    }
    return saturate((int64_t)guess * 2);
}
