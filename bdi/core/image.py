"""The value of every output of a run, and copies of that which later steps leave alone."""

from __future__ import annotations

from collections.abc import Mapping

from bdi.protocol.output_names import FrozenImage, OutputName
from lang.values import Value


class OutputImage:
    def __init__(self) -> None:
        self.last: dict[OutputName, Value] = {}
        self.safe: Mapping[OutputName, Value] = {}  # of outputs with no keys, and of bound keys
        self.bound: set[OutputName] = set()
        self.copy: FrozenImage | None = None  # whoever changes `last` sets this to None

    def add_safe(self, values: Mapping[OutputName, Value]) -> None:
        self.safe, self.copy = {**self.safe, **values}, None

    def frozen(self) -> FrozenImage:
        """Steps that send nothing share one copy."""
        if self.copy is None:
            self.copy = self.safe, self.last.copy()
        return self.copy
