"""Writes small ExecuTorch programs around Vela's raw output, without PyTorch.

The slots are those of crates/ethosu/src/import/pte/schema.fbs.
"""

import hashlib
import io
import struct
from collections.abc import Sequence
from dataclasses import dataclass, field

import flatbuffers
import numpy as np

from tflite_builder import Array

# A NumPy scalar is a field of that type, an array a vector of them, and a list a vector of tables.
Table = dict[int, "np.generic | Array | bytes | str | Table | list[Table]"]

SCALAR_TYPES = {"int8": 1, "int16": 2, "int32": 3, "int64": 4, "float32": 6}
INTEGER, REAL, TENSOR = 2, 4, 5
KERNEL_CALL, DELEGATE_CALL, JUMP = 1, 2, 4


def write_table(builder: flatbuffers.Builder, table: Table) -> int:
    children = {}
    for slot, value in table.items():
        if isinstance(value, dict):
            children[slot] = write_table(builder, value)
        elif isinstance(value, list):
            items = [write_table(builder, item) for item in value]
            builder.StartVector(4, len(items), 4)
            for item in reversed(items):
                builder.PrependUOffsetTRelative(item)
            children[slot] = builder.EndVector()
        elif isinstance(value, np.ndarray):
            children[slot] = builder.CreateNumpyVector(value)
        elif isinstance(value, str):
            children[slot] = builder.CreateString(value)
        elif isinstance(value, bytes):
            builder.Prep(16, len(value))
            children[slot] = builder.CreateByteVector(value)
    builder.StartObject(max(table, default=0) + 1)
    for slot, value in table.items():
        if slot in children:
            builder.PrependUOffsetTRelativeSlot(slot, children[slot], 0)
        elif isinstance(value, np.generic):
            prepend = getattr(builder, f"Prepend{value.dtype.name.capitalize()}Slot")
            prepend(slot, value.item(), 0)
    return int(builder.EndObject())


def flatbuffer(root: Table, identifier: bytes) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(write_table(builder, root), identifier)
    return bytes(builder.Output())


def padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % 16)


def with_header(tables: bytes, header: bytes) -> bytes:
    """An extended header goes after the identifier, and so moves the root."""
    header = padded(header)
    (root,) = struct.unpack_from("<I", tables)
    return padded(struct.pack("<I", root + len(header)) + tables[4:8] + header + tables[8:])


def integers(values: Sequence[int]) -> Array:
    return np.array(values, np.int32)


def delegate_blob(
    npz: bytes,
    version: float = 1.0,
    weights_key: bytes | None = None,
    rank: int = 2,
    more_blocks: Sequence[tuple[str, bytes]] = (),
) -> bytes:
    """As that version of the Ethos-U backend lays out Vela's raw output, for tensors of `rank`."""
    raw = np.load(io.BytesIO(npz))

    def block(name: str, data: bytes = b"", *, is_external: bool = False) -> bytes:
        return struct.pack("<16sIB11x", name.encode(), len(data), is_external) + padded(data)

    def ports(side: str) -> bytes:
        words = [len(raw[f"{side}_shape"])]
        for index, full in enumerate(raw[f"{side}_shape"]):
            shape = [int(size) for size in full[-rank:]]
            words += [1] * (6 - rank) + shape if version >= 1 else shape + [0] * (4 - rank)
            words += [raw[f"{side}_{part}"][index] for part in ("elem_size", "offset", "region")]
        return integers(words).tobytes()

    scratch = int(raw["scratch_shape"][0])
    blocks = [
        block("vela_bin_stream"),
        block("cmd_data", raw["cmd_data"].tobytes()),
        block("weight_data", weights_key or weights_of(npz), is_external=bool(weights_key)),
        block("scratch_size", struct.pack("<I", scratch))
        if version >= 0.7
        else block("scratch_data", bytes(scratch)),
        *(block(name, data) for name, data in more_blocks),
        block("inputs", ports("input")),
        block("outputs", ports("output")),
        block("vela_end_stream"),
    ]
    return b"".join(blocks)


def weights_of(npz: bytes) -> bytes:
    return bytes(np.load(io.BytesIO(npz))["weight_data"].tobytes()) or b"\0"


def key_of(tag: str, data: bytes) -> bytes:
    """What a delegate has in place of a block that is kept in the `.ptd` of that tag."""
    return hashlib.sha256(tag.encode() + b"\0" + data).hexdigest().encode()


@dataclass
class Program:
    """The method `forward`. Values are known by the index that adding them returns."""

    values: list[Table] = field(default_factory=list)
    instructions: list[Table] = field(default_factory=list)
    operators: list[Table] = field(default_factory=list)
    delegates: list[tuple[str, bytes]] = field(default_factory=list)
    arena_bytes: int = 0
    # The compile specs of every delegate.
    specs: dict[str, str] = field(default_factory=lambda: {"compile_flags": "--output-format=raw"})

    def value(self, kind: int, content: Table) -> int:
        self.values.append({0: np.uint8(kind), 1: content})
        return len(self.values) - 1

    def integer(self, number: int) -> int:
        return self.value(INTEGER, {0: np.int64(number)})

    def tensor(self, dtype: str, shape: Sequence[int]) -> int:
        place: Table = {0: np.uint32(1), 1: np.uint32(self.arena_bytes)}
        self.arena_bytes += len(padded(np.zeros(shape, dtype).tobytes()))
        return self.value(TENSOR, {**layout(dtype, shape, slots=(0, 2, 3)), 6: place})

    def instruction(self, kind: int, index: int, arguments: Sequence[int]) -> None:
        self.instructions.append(
            {0: np.uint8(kind), 1: {0: np.int32(index), 1: integers(arguments)}}
        )

    def kernel(self, name: str, inputs: Sequence[int], output: int) -> int:
        self.instruction(KERNEL_CALL, len(self.operators), [*inputs, output, output])
        self.operators.append({0: name, 1: "out"})
        return output

    def convert(self, name: str, source: int, output: int, scale: float, zero_point: int) -> int:
        """`quantize` to int8, or `dequantize` from it."""
        rest = [self.integer(number) for number in (zero_point, -128, 127, SCALAR_TYPES["int8"])]
        arguments = [source, self.value(REAL, {0: np.float64(scale)}), *rest]
        return self.kernel(f"cortex_m::{name}_per_tensor", arguments, output)

    def delegate(
        self, blob: bytes, inputs: Sequence[int], output: int, backend: str = "EthosUBackend"
    ) -> int:
        self.instruction(DELEGATE_CALL, len(self.delegates), [*inputs, output])
        self.delegates.append((backend, blob))
        return output

    def plan_scratch(self, length: int) -> None:
        """Gives the last delegate call its scratch in the arena, as version 1.6 can."""
        call = self.instructions[-1][1]
        assert isinstance(call, dict)
        call[2] = [{0: {0: np.uint32(1), 1: np.uint32(self.arena_bytes)}, 1: np.uint64(length)}]
        self.arena_bytes += length

    def finish(self, inputs: Sequence[int], output: int, *, inline: bool = False) -> bytes:
        """The bytes of the `.pte`, with its delegates' data inline or in segments."""
        specs: list[Table] = [{0: name, 1: value.encode()} for name, value in self.specs.items()]
        delegates: list[Table] = [
            {0: backend, 1: {0: np.int8(not inline), 1: np.uint32(index)}, 2: specs}
            for index, (backend, _) in enumerate(self.delegates)
        ]
        method: Table = {
            0: "forward",
            2: self.values,
            3: integers(inputs),
            4: integers([output]),
            5: [{2: self.instructions}],
            6: self.operators,
            7: delegates,
            8: np.array([0, self.arena_bytes], np.int64),
        }
        blobs = [blob for _, blob in self.delegates]
        if inline:
            return flatbuffer({1: [method], 3: [{0: blob} for blob in blobs]}, b"ET12")
        tables = flatbuffer({1: [method], 4: segments(blobs)}, b"ET12")
        data, length = b"".join(blobs), len(tables) + 32
        header = struct.pack("<4sIQQQ", b"eh00", 32, length, length + -length % 16, len(data))
        return with_header(tables, header) + data


def layout(dtype: str, shape: Sequence[int], slots: tuple[int, int, int]) -> Table:
    """A tensor's type, sizes and plain order of axes."""
    order = np.arange(len(shape), dtype=np.uint8)
    return {slots[0]: np.int8(SCALAR_TYPES[dtype]), slots[1]: integers(shape), slots[2]: order}


def segments(parts: Sequence[bytes]) -> list[Table]:
    starts = np.cumsum([0, *map(len, parts)])
    return [{0: np.uint64(starts[at]), 1: np.uint64(len(part))} for at, part in enumerate(parts)]


def data_file(key: bytes, data: bytes) -> bytes:
    """A `.ptd` with one entry."""
    tables = flatbuffer({1: segments([data]), 2: [{0: key.decode()}]}, b"FT01")
    base = len(padded(tables)) + 48
    header = struct.pack("<4sIQQQQ", b"FH01", 40, 48, len(tables), base, len(data))
    return with_header(tables, header) + data


def bundle(program: bytes, cases: Sequence[tuple[Sequence[Array], Array]]) -> bytes:
    """A `.bpte`. Each case is its inputs and its one output."""

    def sample(array: Array) -> Table:
        tensor = {**layout(array.dtype.name, array.shape, slots=(0, 1, 3)), 2: array.tobytes()}
        return {0: np.uint8(1), 1: tensor}

    tables: list[Table] = [
        {0: [sample(array) for array in inputs], 1: [sample(output)]} for inputs, output in cases
    ]
    return flatbuffer({1: [{0: "forward", 1: tables}], 2: program}, b"BP08")
