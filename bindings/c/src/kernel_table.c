/* Kernels for integers that go through a table: the logistic function, tanh and softmax. */
#include "fixed.h"
#include "maths.h"

/* The table has the logistic function at each 1/24 from 0, and tanh(x) is 2 logistic(2x) - 1. */
static int32_t sigmoid16(const npukit_primitive *self) {
    const bool is_tanh = self->operation == TANH16;
    const int fraction_bits = is_tanh ? 8 : 9;
    const int64_t given_shift = scale_of(self, A)[1];
    const int shift = (int)clamp(given_shift < 0 ? -given_shift : given_shift, 0, 62);
    const int64_t raised = (int64_t)(int16_t)integer_in(self, A) * scale_of(self, A)[0];
    const int64_t x = (raised + (INT64_C(1) << shift >> 1)) >> shift;
    const int64_t magnitude = x < 0 ? -x : x;

    int32_t level = is_tanh ? 0xFFFF << 8 : 0x7FFF << 10;
    if (magnitude >> fraction_bits < 255) {
        const uint8_t *entry = self->operands[B].at + 2 * (size_t)(magnitude >> fraction_bits);
        const int32_t low = half_word_at(entry);
        const int32_t fraction = (int32_t)magnitude & ((1 << fraction_bits) - 1);
        level = (low << fraction_bits) + fraction * (half_word_at(entry + 2) - low);
    }
    if (is_tanh) return ((x >= 0 ? level - (1 << 23) : (1 << 23) - level - 1) + (1 << 7)) >> 8;
    return ((x >= 0 ? level : (1 << 25) - level - 1) + (1 << 9)) >> 10;
}

npukit_status npukit_kernel_sigmoid16(npukit_primitive *self) {
    if (!is_in_family(self, LOGISTIC16)) return decline(self, LOGISTIC16);
    do {
        npukit_put_integer(self, sigmoid16(self));
    } while (next_point(self));
    return NPUKIT_OK;
}

static int64_t greatest_in_row(npukit_primitive *self) {
    int64_t top = INT64_MIN;
    do {
        const int64_t value = integer_in(self, A);
        top = value > top ? value : top;
    } while (next_in_row(self));
    return top;
}

static int32_t power8(const npukit_primitive *self, int64_t top) {
    const size_t distance = (uint8_t)wrapping_sub(top, integer_in(self, A));
    return (int32_t)word_at(self->operands[B].at + 4 * distance);
}

static void softmax8_row(npukit_primitive *self, int64_t top) {
    const int32_t whole_bits = 12;
    uint32_t sum = 0;
    do {
        sum += (uint32_t)npukit_shift_right(power8(self, top), whole_bits);
    } while (next_in_row(self));

    const int32_t inverse = npukit_reciprocal((int32_t)sum);
    const int32_t output_bits = 8 * (int32_t)width_of(self->operands[OUT].type);
    const int32_t shift = whole_bits - npukit_leading_zeros(sum) + 31 - output_bits;
    do {
        const int32_t share = npukit_multiply(inverse, power8(self, top));
        npukit_put_integer(self, npukit_shift_right(share, shift < 0 ? 0 : (uint32_t)shift));
    } while (next_in_row(self));
}

/* In a table of the ends of 512 equal stretches of int16's range. */
static int32_t interpolate(const npukit_operand *table, int64_t position) {
    const int32_t x = (int32_t)clamp(position, INT16_MIN, INT16_MAX);
    const uint8_t *entry = table->at + 2 * (size_t)(256 + (x >> 7));
    const int16_t low = (int16_t)half_word_at(entry);
    const int16_t rise = (int16_t)(half_word_at(entry + 2) - low);
    return low + ((rise * (x & 127) + 64) >> 7);
}

static int32_t power16(const npukit_primitive *self, int64_t top) {
    const int64_t exponent = scaled(self, A, wrapping_sub(integer_in(self, A), top));
    return interpolate(&self->operands[B], exponent + INT16_MAX);
}

static void softmax16_row(npukit_primitive *self, int64_t top) {
    uint32_t sum = 0;
    do {
        sum += (uint32_t)power16(self, top);
    } while (next_in_row(self));

    const int zeros = (int)clamp(npukit_leading_zeros(sum), 1, 30);
    /* From 1 to 2 with 16 bits of fraction, and then centred on the table's 0. */
    const int64_t normal = (((int64_t)sum << (zeros - 1)) + (1 << 13)) >> 14;
    do {
        const int64_t inverse = interpolate(&self->operands[C], normal - (3 << 15));
        const int64_t share = power16(self, top) * inverse;
        npukit_put_integer(self, (share + (1 << (30 - zeros))) >> (31 - zeros));
    } while (next_in_row(self));
}

npukit_status npukit_kernel_softmax(npukit_primitive *self) {
    if (!is_in_family(self, SOFTMAX8)) return decline(self, SOFTMAX8);
    do {
        const int64_t top = greatest_in_row(self);
        if (self->operation == SOFTMAX8) {
            softmax8_row(self, top);
        } else {
            softmax16_row(self, top);
        }
    } while (next_row(self));
    return NPUKIT_OK;
}
