"""Why a fact holds, where a goal stands, why a command was given, and why not."""

from bdi.tools.why.explainer import Explainer, why
from bdi.tools.why.explanation import Explanation

__all__ = ["Explainer", "Explanation", "why"]
