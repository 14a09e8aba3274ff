"""The model layer inside the core: asks as effects, answers as inputs, budgets in between."""

from bdi.core.consulting.consultation import Consultation, OpenAsk
from bdi.core.consulting.consultations import Consultations

__all__ = ["Consultation", "Consultations", "OpenAsk"]
