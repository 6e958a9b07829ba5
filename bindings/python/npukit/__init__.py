"""Open, check, compare, build and run compiled NPU models: Arm Ethos-U and AWS Neuron.

>>> model = npukit.open("model.neff")
>>> model.verify(target="trn2").ok
"""

from npukit import _native
from npukit._build import diff, extract, pack, strip
from npukit._errors import Error, FileError, ModelError, UsageError
from npukit._model import Model, open, scan
from npukit._results import (
    Change,
    Diff,
    Fault,
    Finding,
    Profile,
    Run,
    Step,
    Tensor,
    Verdict,
    Written,
)
from npukit._run import run
from npukit._simulator import Simulator

__version__: str = _native.VERSION

__all__ = [
    "Change",
    "Diff",
    "Error",
    "Fault",
    "FileError",
    "Finding",
    "Model",
    "ModelError",
    "Profile",
    "Run",
    "Simulator",
    "Step",
    "Tensor",
    "UsageError",
    "Verdict",
    "Written",
    "diff",
    "extract",
    "open",
    "pack",
    "run",
    "scan",
    "strip",
]
