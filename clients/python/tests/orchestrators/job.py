"""The work that the test DAG and flow share. The test sees and steers it through files in $JOB_FOLDER."""

import os
import time
from pathlib import Path

from partledger import Run


def obey(run: Run) -> None:
    """Note this execution, and wait until the test says how it ends."""
    folder, name = Path(os.environ["JOB_FOLDER"]), f"{run.id}-{run.attempt}"
    (folder / f"{name}.began.{os.getpid()}").touch()
    while not (folder / f"{name}.succeed").exists():
        if (folder / f"{name}.fail").exists():
            raise OSError("the disk is full")
        time.sleep(0.2)
