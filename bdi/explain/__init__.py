"""Why a fact holds, where a goal stands, why a command was given, and why not."""

from bdi.explain.explainer import Explainer, why
from bdi.explain.explanation import Explanation

__all__ = ["Explainer", "Explanation", "why"]
