/* Functions of floats. They work in double, so that the result is the nearest float. */
#include "maths.h"

#define LN2 0.6931471805599453

typedef union double_word {
    uint64_t bits;
    double value;
} double_word;

static bool is_nan(float value) { return bits_of(value) == 0x7FC00000; }

/* From 2^23 on, a float has no fraction. */
static bool may_have_fraction(float value) { return value > -0x1p23F && value < 0x1p23F; }

int64_t npukit_truncate(float value) {
    if (may_have_fraction(value)) return (int32_t)value;
    if (is_nan(value)) return 0;
    if (value >= 0x1p63F || value <= -0x1p63F) return value < 0 ? INT64_MIN : INT64_MAX;
    /* By its bits: a compiler's routine for this would bring in the arithmetic of doubles. */
    const uint32_t bits = bits_of(value);
    const uint64_t significand = (bits & 0x7FFFFF) | 0x800000;
    const int64_t magnitude = (int64_t)(significand << (((bits >> 23) - 150) & 63));
    return value < 0 ? -magnitude : magnitude;
}

int64_t npukit_round(float value, bool halves_to_even) {
    if (!may_have_fraction(value)) return npukit_truncate(value);
    const int32_t whole = (int32_t)value;
    const float rest = value < 0 ? (float)whole - value : value - (float)whole;
    const bool goes_out = rest > 0.5F || (rest >= 0.5F && (!halves_to_even || whole % 2 != 0));
    return !goes_out ? whole : value < 0 ? whole - 1 : whole + 1;
}

double npukit_floor(double value) {
    if (!(value > -0x1p52 && value < 0x1p52)) return value;
    const double whole = (double)(int64_t)value;
    /* The last arm keeps the sign of a zero. */
    return whole > value ? whole - 1 : whole < value ? whole : value;
}

float npukit_sqrt(float value) {
    if (value < 0) return float_of(0x7FC00000);
    if (!(value > 0 && value <= 0x1.FFFFFEp127F)) return value;
    /* Halving the exponent is right within 7%, and each of Newton's steps squares the error. */
    double_word root;
    root.value = (double)value;
    root.bits = (root.bits + (UINT64_C(1023) << 52)) / 2;
    for (int step = 0; step < 4; step++) root.value = (root.value + (double)value / root.value) / 2;
    return (float)root.value;
}

/* Splits e^x into `power * (1 + result)`, where `power` is one of 2. */
static double split_exp(double x, double *power) {
    const int32_t exponent = (int32_t)(x / LN2 + (x < 0 ? -0.5 : 0.5));
    const double_word scale = {(uint64_t)(1023 + exponent) << 52};
    const double rest = x - exponent * LN2;
    /* Taylor's series, over a common denominator. The 14th term is below a double's last bit. */
    double sum = 1;
    double denominator = 1;
    for (int term = 13; term > 1; term--) {
        denominator *= term;
        sum = sum * rest + denominator;
    }
    *power = scale.value;
    return sum * rest / denominator;
}

float npukit_exp(float value) {
    if (is_nan(value)) return value;
    /* Past these, the result is 0 or infinite all the same. */
    double power;
    const double rest = split_exp((double)(value < -105 ? -105 : value > 89 ? 89 : value), &power);
    return (float)(power * (1 + rest));
}

float npukit_tanh(float value) {
    if (!(value < 0 || value > 0)) return value;
    const float magnitude = value < 0 ? -value : value;
    double power;
    const double rest = split_exp(2 * (double)(magnitude > 10 ? 10 : magnitude), &power);
    const double less_one = power * rest + (power - 1);
    const float result = (float)(less_one / (less_one + 2));
    return value < 0 ? -result : result;
}
