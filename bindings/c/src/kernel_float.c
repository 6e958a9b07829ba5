/* Kernels for functions of floats. */
#include "maths.h"
#include "primitive.h"

/* A C library's are faster where doubles are done in software, and differ in the last bit. */
#ifdef NPUKIT_USE_LIBM
#include <math.h>
#define EXPONENTIAL expf
#define HYPERBOLIC_TANGENT tanhf
#else
#define EXPONENTIAL npukit_exp
#define HYPERBOLIC_TANGENT npukit_tanh
#endif

static float simple_function(int operation, float x) {
    const float raised = x + 3;
    switch (operation) {
        case ABS: return float_of(bits_of(x) & 0x7FFFFFFF);
        case FLOOR: return (float)npukit_floor((double)x);
        case SQRT: return npukit_sqrt(x);
        case RSQRT: return 1 / npukit_sqrt(x);
        case HARD_SWISH: return x * (raised < 0 ? 0 : raised > 6 ? 6 : raised) / 6;
        default: return x;
    }
}

npukit_status npukit_kernel_floats(npukit_primitive *self) {
    if (!is_in_family(self, CLAMP)) return decline(self, CLAMP);
    do {
        npukit_put_float(self, simple_function(self->operation, float_in(self, A)));
    } while (next_point(self));
    return NPUKIT_OK;
}

static float exponential_function(int operation, float x) {
    if (operation == TANH) return HYPERBOLIC_TANGENT(x);
    /* The reference takes these two short cuts, which change the last bits. */
    if (operation == EXP || x < -9) return EXPONENTIAL(x);
    return x > 16.619047F ? 1 : 1 / (1 + EXPONENTIAL(-x));
}

static void softmax_row(npukit_primitive *self) {
    const float beta = float_of(extra(self));
    float top = -0x1.FFFFFEp127F;
    float sum = 0;
    do {
        const float x = float_in(self, A);
        top = x > top ? x : top;
    } while (next_in_row(self));
    do {
        sum += EXPONENTIAL((float_in(self, A) - top) * beta);
    } while (next_in_row(self));
    do {
        npukit_put_float(self, EXPONENTIAL((float_in(self, A) - top) * beta) / sum);
    } while (next_in_row(self));
}

npukit_status npukit_kernel_exponential(npukit_primitive *self) {
    if (!is_in_family(self, EXP)) return decline(self, EXP);
    if (self->operation == SOFTMAX) {
        do {
            softmax_row(self);
        } while (next_row(self));
    } else {
        do {
            npukit_put_float(self, exponential_function(self->operation, float_in(self, A)));
        } while (next_point(self));
    }
    return NPUKIT_OK;
}
