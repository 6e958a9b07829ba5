/* Kernels that make one result of the inner loops. */
#include "fixed.h"
#include "maths.h"

static bool next_term(npukit_primitive *self) {
    return npukit_next(self, self->first_inner, LOOPS);
}

static bool next_result(npukit_primitive *self) { return npukit_next(self, 0, self->first_inner); }

static void put_sum(npukit_primitive *self) {
    const bool is_average = self->operation == AVERAGE;
    int64_t count = 0;
    if (is_float(self, A)) {
        float sum = 0;
        do {
            sum += float_in(self, A);
            count++;
        } while (next_term(self));
        npukit_put_float(self, is_average ? sum / (float)count : sum);
    } else {
        int64_t sum = 0;
        do {
            sum = wrapping_add(sum, integer_in(self, A));
            count++;
        } while (next_term(self));
        npukit_put_integer(self, is_average ? divide_rounding(sum, count) : scaled(self, OUT, sum));
    }
}

static bool is_less(const npukit_operand *operand, const uint8_t *low, const uint8_t *high) {
    return operand->type == TYPE_FLOAT32
               ? npukit_float_at(operand, low) < npukit_float_at(operand, high)
               : npukit_integer_at(operand, low) < npukit_integer_at(operand, high);
}

static void put_extreme(npukit_primitive *self) {
    const npukit_operand *source = &self->operands[A];
    const bool seeks_greatest = self->operation == GREATEST || self->operation == ARG_MAX;
    const uint8_t *best = source->at;
    int64_t best_position = 0;
    for (int64_t position = 1; next_term(self); position++) {
        if (seeks_greatest ? is_less(source, best, source->at)
                           : is_less(source, source->at, best)) {
            best = source->at;
            best_position = position;
        }
    }
    if (self->operation >= ARG_MAX) {
        npukit_put_bits(self, best_position);
    } else if (is_float(self, A)) {
        npukit_put_float(self, npukit_float_at(source, best));
    } else {
        npukit_put_integer(self, npukit_integer_at(source, best));
    }
}

npukit_status npukit_kernel_reduce(npukit_primitive *self) {
    if (!is_in_family(self, SUM)) return decline(self, SUM);
    do {
        if (self->operation <= AVERAGE) {
            put_sum(self);
        } else {
            put_extreme(self);
        }
    } while (next_result(self));
    return NPUKIT_OK;
}

/* Whether the last loop goes along dense int8, whose products have room in 32 bits. */
static bool is_row_of_bytes(const npukit_operand *operand) {
    return operand->type == TYPE_INT8 && operand->strides[LOOPS - 1] == 1 &&
           operand->zero_point == (int8_t)operand->zero_point;
}

static int64_t sum_of_products(npukit_primitive *self) {
    const npukit_operand *a = &self->operands[A];
    const npukit_operand *b = &self->operands[B];
    int64_t sum = 0;
    if (self->first_inner < LOOPS && is_row_of_bytes(a) && is_row_of_bytes(b)) {
        /* Most of a network's work has this form. */
        do {
            for (uint32_t at = 0; at < self->counts[LOOPS - 1]; at++) {
                const int32_t term =
                    ((int8_t)a->at[at] - a->zero_point) * ((int8_t)b->at[at] - b->zero_point);
                sum = wrapping_add(sum, term);
            }
        } while (npukit_next(self, self->first_inner, LOOPS - 1));
    } else {
        do {
            sum = wrapping_add(sum, wrapping_mul(integer_in(self, A), integer_in(self, B)));
        } while (next_term(self));
    }
    return sum;
}

/* For a sum of 48 bits. It rounds once, but keeps only 16 bits of the multiplier. */
static int32_t rescale_wide(int64_t sum, int64_t multiplier, int64_t left_shift) {
    const int64_t rounded = clamp(multiplier + (1 << 15), INT32_MIN, INT32_MAX) >> 16;
    const int shift = (int)clamp(15 - left_shift, 1, 62);
    return (int32_t)(wrapping_add(wrapping_mul(sum, rounded), INT64_C(1) << (shift - 1)) >> shift);
}

/* C has a bias of 64 bits, or a float in its low half; a multiplier; and a shift. */
static void put_dot(npukit_primitive *self) {
    const uint8_t *channel = self->operands[C].at;
    if (is_float(self, A)) {
        float sum = 0;
        do {
            sum += product(float_in(self, A), float_in(self, B));
        } while (next_term(self));
        npukit_put_float(self, sum + float_of(word_at(channel)));
    } else {
        const int64_t sum = wrapping_add(double_word_at(channel), sum_of_products(self));
        const int32_t multiplier = (int32_t)word_at(channel + 8);
        const int32_t shift = (int32_t)word_at(channel + 12);
        npukit_put_integer(self, self->operation == WIDE_DOT
                                     ? rescale_wide(sum, multiplier, shift)
                                     : npukit_rescale((int32_t)sum, multiplier, shift));
    }
}

npukit_status npukit_kernel_dot(npukit_primitive *self) {
    if (!is_in_family(self, DOT)) return decline(self, DOT);
    do {
        put_dot(self);
    } while (next_result(self));
    return NPUKIT_OK;
}
