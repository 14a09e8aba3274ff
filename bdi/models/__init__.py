"""Language models as a host sees them: choosing one, serving a run's asks, reusing answers."""

from bdi.models.choosing import NO_MODEL_HINT, ModelError, resolve
from bdi.models.consultant import Consultant
from bdi.models.exchanges import export_exchanges
from bdi.models.model import Attempt, Model
from bdi.models.recorded import from_journal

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
