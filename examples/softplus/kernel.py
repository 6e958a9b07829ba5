"""Writes a softplus kernel, log(1 + exp(x)), as a folder for `npukit pack`.

This stands in for an NKI kernel and AWS's compiler, so that the manual's commands run anywhere.
The result has never run on a chip, where it would first have to load its activation tables.
"""

import argparse
from pathlib import Path

from builder import Kernel

COLUMNS = 2048


def softplus(tile_columns: int) -> Kernel:
    kernel = Kernel("softplus", COLUMNS)
    for start in range(0, COLUMNS, tile_columns):
        tile = kernel.load(start, tile_columns)
        tile = kernel.activate("exp", tile)
        tile = kernel.add(tile, 1.0)
        tile = kernel.activate("ln", tile)
        kernel.store(start, tile)
    return kernel


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    widths = [2**power for power in range(4, 12)]
    parser.add_argument("--tile", type=int, choices=widths, required=True, help="columns in a tile")
    arguments = parser.parse_args()
    softplus(arguments.tile).write(arguments.folder)
