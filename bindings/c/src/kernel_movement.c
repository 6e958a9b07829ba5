/* Kernels that move data: copy, gather and resize. */
#include "maths.h"
#include "primitive.h"

/* The two may overlap. */
static void put_run(const npukit_primitive *self, const uint8_t *from) {
    uint8_t *to = self->operands[OUT].at;
    const uint32_t bytes = extra(self);
    if ((uintptr_t)to - (uintptr_t)from >= bytes) {
        for (uint32_t at = 0; at < bytes; at++) to[at] = from[at];
    } else {
        for (uint32_t at = bytes; at > 0; at--) to[at - 1] = from[at - 1];
    }
}

/* Adds to `offset` the bytes from the start of an axis to an index, if that is inside it. */
static bool move_along(const npukit_primitive *self, size_t axis, int64_t index, size_t *offset) {
    if (index < 0 || index >= axis_length(self, axis)) return false;
    *offset += (size_t)index * axis_stride(self, axis);
    return true;
}

npukit_status npukit_kernel_copy(npukit_primitive *self) {
    if (self->operation != COPY) return decline(self, COPY);
    do {
        put_run(self, self->operands[A].at);
    } while (next_point(self));
    return NPUKIT_OK;
}

npukit_status npukit_kernel_gather(npukit_primitive *self) {
    if (self->operation != GATHER) return decline(self, GATHER);
    const npukit_operand *indices = &self->operands[B];
    do {
        size_t offset = 0;
        for (size_t axis = 0; axis_length(self, axis) > 0; axis++) {
            const uint8_t *index = indices->at + axis * width_of(indices->type);
            if (!move_along(self, axis, npukit_integer_at(indices, index), &offset))
                return NPUKIT_BAD_INDEX;
        }
        put_run(self, self->operands[A].at + offset);
    } while (next_point(self));
    return NPUKIT_OK;
}

static bool put_nearest(const npukit_primitive *self) {
    size_t offset = 0;
    if (!move_along(self, 0, integer_in(self, B), &offset)) return false;
    if (!move_along(self, 1, integer_in(self, C), &offset)) return false;
    put_run(self, self->operands[A].at + offset);
    return true;
}

/* B and C each have two indices and the second's weight: a float, or a fraction of 10 bits. */
static bool put_bilinear(const npukit_primitive *self) {
    const int64_t one = 1 << 10;
    const npukit_operand *source = &self->operands[A];
    const uint8_t *rows = self->operands[B].at;
    const uint8_t *columns = self->operands[C].at;
    const uint32_t down = word_at(rows + 8);
    const uint32_t right = word_at(columns + 8);
    float real = 0;
    int64_t whole = 0;
    /* In the order in which the reference adds floats. */
    for (size_t corner = 0; corner < 4; corner++) {
        const size_t y = corner % 2;
        const size_t x = corner / 2;
        size_t offset = 0;
        if (!move_along(self, 0, (int32_t)word_at(rows + 4 * y), &offset)) return false;
        if (!move_along(self, 1, (int32_t)word_at(columns + 4 * x), &offset)) return false;
        if (is_float(self, A)) {
            const float value = npukit_float_at(source, source->at + offset);
            const float in_row = value * (y == 1 ? float_of(down) : 1 - float_of(down));
            real += product(in_row, x == 1 ? float_of(right) : 1 - float_of(right));
        } else {
            const int64_t weight = (y == 1 ? (int32_t)down : one - (int32_t)down) *
                                   (x == 1 ? (int32_t)right : one - (int32_t)right);
            const int64_t value = npukit_integer_at(source, source->at + offset);
            whole = wrapping_add(whole, wrapping_mul(value, weight));
        }
    }
    npukit_put_bits(self, is_float(self, A) ? bits_of(real) : divide_rounding(whole, one * one));
    return true;
}

npukit_status npukit_kernel_resize(npukit_primitive *self) {
    if (!is_in_family(self, NEAREST)) return decline(self, NEAREST);
    do {
        if (!(self->operation == NEAREST ? put_nearest(self) : put_bilinear(self)))
            return NPUKIT_BAD_INDEX;
    } while (next_point(self));
    return NPUKIT_OK;
}
