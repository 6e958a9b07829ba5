"""A model's instructions as values. The fields are those of `npukit disasm --json`."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from npukit._results import Result


@dataclass(frozen=True, kw_only=True)
class Instruction(Result):
    """One slot of a NEFF's program, or one command of an Ethos-U's stream.

    A slot has `subgraph` and `engine`. A command has `part`, the position of its stream, and
    `offset`. `mnemonic` is None for an undefined command.
    """

    index: int
    mnemonic: str | None
    text: str
    operands: dict[str, Any] = field(repr=False)
    subgraph: str | None = None
    engine: str | None = None
    variables: dict[str, str] = field(default_factory=dict, repr=False)
    wait: dict[str, Any] | None = field(default=None, repr=False)
    update: dict[str, Any] | None = field(default=None, repr=False)
    waits_for: list[dict[str, Any]] = field(default_factory=list, repr=False)
    transfer: dict[str, Any] | None = field(default=None, repr=False)
    name: str | None = field(default=None, repr=False)
    file: str | None = field(default=None, repr=False)
    line: int | None = field(default=None, repr=False)
    part: int | None = field(default=None, repr=False)
    offset: int | None = field(default=None, repr=False)


@dataclass(frozen=True, kw_only=True)
class Counts(Result):
    """Counts over some slots, as if each ran once."""

    slots: int
    dma_bytes: int
    opcodes: dict[str, int] = field(repr=False)
    collectives: dict[str, int]


@dataclass(frozen=True, kw_only=True)
class Statistics(Result):
    """A NEFF's counts by program, such as `sg00 pe`, and by source line, such as `kernel.py:58`."""

    engines: dict[str, Counts]
    source_lines: dict[str, Counts]


def instructions_of(listing: dict[str, Any]) -> list[Instruction]:
    slots = [
        Instruction._from_json(slot, subgraph=program["subgraph"], engine=program["engine"])
        for program in listing.get("programs", [])
        for slot in program["slots"]
    ]
    return slots + [
        Instruction._from_json(command, part=part, index=index, mnemonic=command["name"], name=None)
        for part, stream in enumerate(listing.get("streams", []))
        for index, command in enumerate(stream["commands"])
    ]


def statistics_of(report: dict[str, Any]) -> Statistics:
    engines, source_lines = (
        {name: Counts._from_json(counts) for name, counts in report[grouping].items()}
        for grouping in ("engines", "source_lines")
    )
    return Statistics(engines=engines, source_lines=source_lines)
