"""Language models as a host sees them: choosing one, serving a run's asks, reusing answers."""

from bdi.hosts.asks import ModelService as Consultant
from bdi.services.models.choosing import NO_MODEL_HINT, ModelError, resolve
from bdi.services.models.exchanges import export_exchanges
from bdi.services.models.model import Attempt, Model
from bdi.services.models.recorded import from_journal

__all__ = [
    "NO_MODEL_HINT",
    "Attempt",
    "Consultant",
    "Model",
    "ModelError",
    "export_exchanges",
    "from_journal",
    "resolve",
]
