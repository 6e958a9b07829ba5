/* Kernels that convert an element, or combine two. */
#include "fixed.h"
#include "maths.h"

static void convert(const npukit_primitive *self) {
    const float step = float_of(extra(self));
    switch (self->operation) {
        case QUANTIZE:
            npukit_put_integer(self, npukit_round(float_in(self, A) / step, false));
            break;
        case QUANTIZE_EVEN:
            npukit_put_integer(self, npukit_round(product(float_in(self, A), step), true));
            break;
        case DEQUANTIZE: npukit_put_float(self, float_in(self, A) * step); break;
        case REQUANTIZE: npukit_put_integer(self, scaled(self, OUT, integer_in(self, A))); break;
        default:
            if (is_float(self, OUT)) {
                npukit_put_float(self, float_in(self, A));
            } else {
                npukit_put_bits(self, integer_in(self, A));
            }
    }
}

npukit_status npukit_kernel_convert(npukit_primitive *self) {
    if (!is_in_family(self, CAST)) return decline(self, CAST);
    do {
        convert(self);
    } while (next_point(self));
    return NPUKIT_OK;
}

/* `b` is not 0. */
static int32_t scaled_quotient(const npukit_primitive *self, int32_t a, int32_t b) {
    const int32_t multiplier = scale_of(self, OUT)[0];
    const int32_t dividend = (int32_t)(b < 0 ? -(int64_t)a : a);
    const int32_t divisor = (int32_t)(b < 0 ? -(int64_t)b : b);
    const int32_t headroom = npukit_leading_zeros((uint32_t)(dividend ^ dividend >> 31)) - 1;
    const int32_t quotient =
        npukit_multiply(shift_left(dividend, (uint32_t)headroom), npukit_reciprocal(divisor));
    const int64_t shift =
        (int64_t)scale_of(self, OUT)[1] - (31 - npukit_leading_zeros((uint32_t)divisor) + headroom);
    /* The reference's rounding mask overflows here. On Arm that leaves one step, even of a 0. */
    if (shift <= -32) return npukit_multiply(quotient, multiplier) < 0 ? -1 : 1;
    return npukit_rescale(quotient, multiplier, (int32_t)shift);
}

static int32_t on_scaled(const npukit_primitive *self, int32_t a, int32_t b) {
    switch (self->operation) {
        case SCALED_MUL: return scaled(self, OUT, (int64_t)a * b);
        case SCALED_DIV: return scaled_quotient(self, a, b);
        case SCALED_PRELU: return a >= 0 ? scaled(self, A, a) : scaled(self, B, (int64_t)a * b);
        default: break;
    }
    const int64_t left = scaled(self, A, shift_left(a, extra(self)));
    const int64_t right = scaled(self, B, shift_left(b, extra(self)));
    const int64_t result = self->operation == SCALED_ADD ? left + right : left - right;
    return scaled(self, OUT,
                  self->operation == SCALED_SQUARED ? wrapping_mul(result, result) : result);
}

npukit_status npukit_kernel_scaled(npukit_primitive *self) {
    if (!is_in_family(self, SCALED_ADD)) return decline(self, SCALED_ADD);
    do {
        const int32_t b = (int32_t)integer_in(self, B);
        if (self->operation == SCALED_DIV && b == 0) return NPUKIT_ZERO_DIVISOR;
        npukit_put_integer(self, on_scaled(self, (int32_t)integer_in(self, A), b));
    } while (next_point(self));
    return NPUKIT_OK;
}

static float on_floats(int operation, float a, float b) {
    switch (operation) {
        case ADD: return a + b;
        case SUB: return a - b;
        case MUL: return a * b;
        case DIV: return a / b;
        case FLOOR_DIV: return (float)npukit_floor((double)a / (double)b);
        case MINIMUM: return a < b ? a : b;
        case MAXIMUM: return a > b ? a : b;
        case PRELU: return a >= 0 ? a : a * b;
        default: return (a - b) * (a - b);
    }
}

/* A divisor is not 0. */
static int64_t on_integers(int operation, int64_t a, int64_t b) {
    switch (operation) {
        case ADD: return wrapping_add(a, b);
        case SUB: return wrapping_sub(a, b);
        case MUL: return wrapping_mul(a, b);
        case DIV:
        case FLOOR_DIV:
            if (b == -1) return wrapping_sub(0, a);
            return a / b - (operation == FLOOR_DIV && a % b != 0 && (a < 0) != (b < 0));
        case MINIMUM: return a < b ? a : b;
        case MAXIMUM: return a > b ? a : b;
        case PRELU: return a >= 0 ? a : wrapping_mul(a, b);
        default: return wrapping_mul(wrapping_sub(a, b), wrapping_sub(a, b));
    }
}

/* The operation that a wrapping one does before it cuts its result to 32 bits. */
static int unwrapped(int operation) {
    if (operation == WRAPPING_SQUARED) return SQUARED_DIFFERENCE;
    return operation < WRAPPING_ADD ? operation : operation - WRAPPING_ADD + ADD;
}

npukit_status npukit_kernel_plain(npukit_primitive *self) {
    if (!is_in_family(self, ADD)) return decline(self, ADD);
    const int operation = unwrapped(self->operation);
    const bool wraps = operation != self->operation;
    do {
        if (is_float(self, A)) {
            npukit_put_float(self, on_floats(operation, float_in(self, A), float_in(self, B)));
        } else {
            const int64_t b = integer_in(self, B);
            if (b == 0 && (operation == DIV || operation == FLOOR_DIV)) return NPUKIT_ZERO_DIVISOR;
            const int64_t result = on_integers(operation, integer_in(self, A), b);
            npukit_put_integer(self, wraps ? (int32_t)result : result);
        }
    } while (next_point(self));
    return NPUKIT_OK;
}
