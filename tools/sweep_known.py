"""Where Vela's stream is known to compute something else than the reference does."""

from typing import NamedTuple

from sweep_cases import Case


class Rounding(NamedTuple):
    """A difference that a case may have, or not."""

    steps: int
    cause: str


class Fault(NamedTuple):
    """A miscompilation. A case that has it must differ, or be refused with this text."""

    cause: str
    refusal: str


FLOAT_MULTIPLIER = Rounding(1, "Vela derives the multiplier in float32")
ROUNDED_ONCE = Rounding(1, "Vela rounds once where the reference rounds twice")
# By kind and dtype.
ROUNDINGS = {
    ("leaky-relu", "int16"): FLOAT_MULTIPLIER,
    ("mul", "int16"): FLOAT_MULTIPLIER,
    ("relu", "int16"): FLOAT_MULTIPLIER,
    ("sum", "int8"): ROUNDED_ONCE,
    ("sum", "int16"): ROUNDED_ONCE,
    ("softmax", "int16"): Rounding(1, "Vela's table of 1/(1+x) is not the reference's"),
}
MISPADDED = Fault("the older core pads it as a plain convolution", refusal="stream.bounds")
# Whether Vela also cuts the partial sums of a wide stride into slices is its scheduler's choice.
SLICED_SUMS = "accumulators that hold no sums of that shape"


def rounding_of(case: Case) -> Rounding | None:
    return None if case.forced else ROUNDINGS.get((case.kind, case.dtype))


def fault_of(case: Case) -> Fault | None:
    if case.kind != "transposed-convolution" or case.core != "legacy":
        return None
    kernel = case.parameters["kernel"]
    assert isinstance(kernel, list)
    # The two kinds of convolution have the same padding only if it is even on both sides.
    if case.parameters["padding"] == "SAME":
        is_padded_alike = all(taps % 2 == 1 for taps in kernel)
    else:
        is_padded_alike = all(taps == 1 for taps in kernel)
    return MISPADDED if case.parameters["stride"] == 1 and not is_padded_alike else None


def expects_refusal(case: Case, message: str) -> bool:
    if fault := fault_of(case):
        return fault.refusal in message
    return case.kind == "wide-stride" and SLICED_SUMS in message
