"""Ready-made hosts for standard simulators. Each simulator is imported only when it is used."""

from bdi.adapters.environments import Episode, run_gymnasium
from bdi.adapters.extras import MissingExtra, require
from bdi.adapters.fmi import run_fmu
from bdi.adapters.processes import SimPyLink
from bdi.adapters.progress import track

__all__ = ["Episode", "MissingExtra", "SimPyLink", "require", "run_fmu", "run_gymnasium", "track"]
