/* Fixed-point arithmetic that rounds as TensorFlow Lite's reference kernels do. Where those
 * overflow, or shift too far, these wrap or shift all the way. */
#ifndef NPUKIT_FIXED_H
#define NPUKIT_FIXED_H

#include "primitive.h"

/* The product of two fractions of 31 bits. Halves round up. */
int32_t npukit_multiply(int32_t a, int32_t b);

/* Halves round away from zero. */
int32_t npukit_shift_right(int32_t value, uint32_t shift);

/* `value * multiplier * 2^(shift - 31)`. It rounds twice: the product, and then the shift. */
int32_t npukit_rescale(int32_t value, int32_t multiplier, int32_t shift);

/* For a positive value: the reciprocal of what it is without its leading zeros, as a fraction. */
int32_t npukit_reciprocal(int32_t value);

int32_t npukit_leading_zeros(uint32_t value);

static inline int32_t shift_left(int32_t value, uint32_t shift) {
    return shift < 32 ? (int32_t)((uint32_t)value << shift) : 0;
}

/* The multiplier and the shift of OUT, A or B. */
static inline const int32_t *scale_of(const npukit_primitive *self, int slot) {
    return &self->parameters[SCALES + 2 * slot];
}

static inline int32_t scaled(const npukit_primitive *self, int slot, int64_t value) {
    return npukit_rescale((int32_t)value, scale_of(self, slot)[0], scale_of(self, slot)[1]);
}

#endif
