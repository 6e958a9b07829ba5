"""Makes the compiled models in crates/npukit-cli/tests/models. Run it from the repository's root."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from tflite_builder import Builder


def unread_input() -> bytes:
    """Doubles its second input and ignores its first."""
    model = Builder("an input that nothing reads")
    unread = model.tensor("unread", "int8", [1, 4096], 1.0)
    x, y = model.tensor("x", "int8", [1, 4], 1.0), model.tensor("y", "int8", [1, 4], 1.0)
    model.operator("ADD", [x, x], y, "AddOptions")
    return model.finish([unread, x], [y])


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "unread_input.tflite")
        source.write_bytes(unread_input())
        target = ["--accelerator-config", "ethos-u55-256", "--output-dir", folder]
        subprocess.run(["vela", source, *target], check=True, capture_output=True)
        shutil.copy(Path(folder, "unread_input_vela.tflite"), "crates/npukit-cli/tests/models")


if __name__ == "__main__":
    main()
