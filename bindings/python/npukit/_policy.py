"""The `allow` and `deny` arguments."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TypeAlias

Codes: TypeAlias = str | Iterable[str]
"""A finding code, such as `neff.race`, or several."""


def policy(allow: Codes, deny: Codes) -> tuple[list[str], list[str]]:
    return _listed(allow), _listed(deny)


def _listed(codes: Codes) -> list[str]:
    return [codes] if isinstance(codes, str) else list(codes)
