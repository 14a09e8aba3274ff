"""Ready-made hosts for standard simulators. Each simulator is imported only when it is used."""

from bdi.connectors.simulators.environments import Episode, run_gymnasium
from bdi.connectors.simulators.fmi import run_fmu
from bdi.connectors.simulators.processes import SimPyLink
from bdi.connectors.simulators.progress import track
from bdi.support.extras import MissingExtra, require

__all__ = ["Episode", "MissingExtra", "SimPyLink", "require", "run_fmu", "run_gymnasium", "track"]
