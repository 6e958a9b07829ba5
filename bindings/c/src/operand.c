/* Walks a primitive's loops, and reads and writes its operands. */
#include "maths.h"
#include "primitive.h"

bool npukit_next(npukit_primitive *self, int first, int end) {
    for (int level = end - 1; level >= first; level--) {
        const uint32_t counter = self->counters[level];
        const bool goes_on = counter + 1 < self->counts[level];
        const ptrdiff_t steps = goes_on ? 1 : (ptrdiff_t)(0 - (size_t)counter);
        for (int slot = OUT; slot < self->operand_count; slot++) {
            self->operands[slot].at += steps * self->operands[slot].strides[level];
        }
        self->counters[level] = goes_on ? counter + 1 : 0;
        if (goes_on) return true;
    }
    return false;
}

static int64_t stored_at(uint32_t type, const uint8_t *at) {
    switch (type) {
        case TYPE_INT8: return (int8_t)*at;
        case TYPE_UINT8: return *at;
        case TYPE_INT16: return (int16_t)half_word_at(at);
        case TYPE_UINT16: return half_word_at(at);
        case TYPE_INT32: return (int32_t)word_at(at);
        case TYPE_UINT32: return word_at(at);
        case TYPE_INT64: return double_word_at(at);
        default: return npukit_truncate(float_of(word_at(at)));
    }
}

int64_t npukit_integer_at(const npukit_operand *operand, const uint8_t *at) {
    return wrapping_sub(stored_at(operand->type, at), operand->zero_point);
}

float npukit_float_at(const npukit_operand *operand, const uint8_t *at) {
    if (operand->type == TYPE_FLOAT32) return float_of(word_at(at));
    const int64_t value = npukit_integer_at(operand, at);
    /* A Cortex-M has an instruction for 32 bits, and calls a routine for 64. */
    return value == (int32_t)value ? (float)(int32_t)value : (float)value;
}

void npukit_put_bits(const npukit_primitive *self, int64_t bits) {
    const npukit_operand *out = &self->operands[OUT];
    for (uint32_t byte = 0; byte < width_of(out->type); byte++, bits >>= 8) {
        out->at[byte] = (uint8_t)bits;
    }
}

void npukit_put_integer(const npukit_primitive *self, int64_t value) {
    const npukit_operand *out = &self->operands[OUT];
    const int64_t sum = wrapping_add(value, out->zero_point);
    const bool has_wrapped = (sum < value) != (out->zero_point < 0);
    value = !has_wrapped ? sum : value < 0 ? INT64_MIN : INT64_MAX;
    if (out->type != TYPE_INT64) {
        value = clamp(value, self->parameters[CLAMP_LOW], self->parameters[CLAMP_HIGH]);
    }
    npukit_put_bits(self, value);
}

void npukit_put_float(const npukit_primitive *self, float value) {
    const float low = float_of((uint32_t)self->parameters[CLAMP_LOW]);
    const float high = float_of((uint32_t)self->parameters[CLAMP_HIGH]);
    npukit_put_bits(self, bits_of(value < low ? low : value > high ? high : value));
}
