"""Keep ONNX Runtime from taking the process down on a board with a core switched off."""

import os
import subprocess
import sys
from pathlib import Path

from hereabouts.models.errors import HereaboutsError

CPUS = Path("/sys/devices/system/cpu")


def check_onnx_runtime_loads() -> None:
    """Some Arm builds abort on import while a core is offline, as in a Jetson's low power modes.

    An abort cannot be caught, and the version does not tell which builds do it, so another process
    tries first.
    """
    if "onnxruntime" in sys.modules or not (CPUS / "online").exists():
        return
    online, present = ((CPUS / name).read_text().strip() for name in ("online", "present"))
    if online == present:
        return
    trial = subprocess.run(
        [sys.executable, "-c", "import onnxruntime"],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},  # so the same build is tried
        capture_output=True,
    )
    if trial.returncode < 0:
        raise HereaboutsError(
            f"This ONNX Runtime crashes while a core is offline, and only cores {online} of "
            f"{present} are on. On a Jetson, choose a mode with every core from "
            "/etc/nvpmodel.conf, and set it with `sudo nvpmodel -m NUMBER`. Or export with "
            "`--format tflite`."
        )
