"""Work for a forecast process, which has to import it by name."""

import os
import time
from pathlib import Path

from fulmen_hub.forecast.job import Outcome


def obey(jobs):
    """Each answer names its job, its batch's size and the process."""
    for job in jobs:
        if job == "die":
            os._exit(1)
        if isinstance(job, Path):
            job.touch()
            while job.exists():
                time.sleep(0.01)
    return [Outcome(problem=f"{job} of {len(jobs)} in {os.getpid()}") for job in jobs]
