/* Arithmetic that gives the same bits on every processor, with no C library. */
#ifndef NPUKIT_MATHS_H
#define NPUKIT_MATHS_H

#include "blob.h"

static inline int64_t wrapping_add(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static inline int64_t wrapping_sub(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a - (uint64_t)b);
}

static inline int64_t wrapping_mul(int64_t a, int64_t b) {
    return (int64_t)((uint64_t)a * (uint64_t)b);
}

/* If the limits cross, `high` wins. */
static inline int64_t clamp(int64_t value, int64_t low, int64_t high) {
    value = value < low ? low : value;
    return value > high ? high : value;
}

/* Halves round away from zero. */
static inline int64_t divide_rounding(int64_t sum, int64_t count) {
    return wrapping_add(sum, sum < 0 ? -(count / 2) : count / 2) / count;
}

/* Keeps a compiler from fusing it with a sum, which would round once where others round twice. */
static inline float product(float a, float b) {
    const volatile float rounded = a * b;
    return rounded;
}

/* Every NaN gets the same bits. */
static inline uint32_t bits_of(float value) {
    float_word word;
    word.value = value;
    return (word.bits & 0x7FFFFFFF) > 0x7F800000 ? 0x7FC00000 : word.bits;
}

/* These two saturate, and make NaN 0. */
int64_t npukit_truncate(float value);
int64_t npukit_round(float value, bool halves_to_even);

double npukit_floor(double value);
float npukit_sqrt(float value);
float npukit_exp(float value);
float npukit_tanh(float value);

#endif
