"""Between a program's values, a device's raw numbers, and Modbus registers.

A raw number that its type cannot hold is an error: nothing is wrapped or cut to fit.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

FORMATS = {
    "bit": "H", "int8": "b", "uint8": "B", "int16": "h", "uint16": "H", "int32": "i",
    "uint32": "I", "int64": "q", "uint64": "Q", "float32": "f", "float64": "d",
}  # fmt: skip
_STRUCTS = {name: struct.Struct(f">{code}") for name, code in FORMATS.items()}


class Unfit(ValueError):
    """The value has no counterpart on the other side."""


def fit_raw(raw: Any, kind: str) -> Any:
    """The raw value as that type holds it, a whole type taking the nearest number."""
    if not isinstance(raw, int | float):
        raise Unfit(f"{kind} holds only numbers")
    try:
        fitted = float(raw) if kind.startswith("float") else round(raw)
        _STRUCTS[kind].pack(fitted)
    except (struct.error, OverflowError, ValueError):
        raise Unfit(f"{raw:.10g} does not fit {kind}") from None
    if not math.isfinite(fitted) or (kind == "bit" and raw not in (0, 1)):
        raise Unfit(f"{raw:.10g} does not fit {kind}")
    return bool(fitted) if kind == "bit" else fitted


def shortest_float32(number: float) -> float:
    """23.4, for the float32 that is nearest to it, and not 23.399999618530273."""
    form = _STRUCTS["float32"]
    if not abs(number) < 3.4e38:
        return number
    exact = form.pack(number)
    for digits in (".7g", ".8g"):
        if form.pack(short := float(format(number, digits))) == exact:
            return short
    return float(format(number, ".9g"))


@dataclass(frozen=True)
class Codec:
    """`type` is None where the device says it, as an OPC UA node does."""

    type: str | None = None
    scale: float = 1.0
    offset: float = 0.0
    words: tuple[str, ...] | None = None
    swap_words: bool = False
    swap_bytes: bool = False

    @property
    def scaled(self) -> bool:
        return self.scale != 1 or self.offset != 0

    @property
    def registers(self) -> int:
        return _STRUCTS[self.type or "uint16"].size // 2

    def value(self, raw: Any) -> Any:
        if self.words is not None:
            if raw not in range(len(self.words)):
                raise Unfit(f"{raw!r:.40} stands for none of the words")
            return self.words[int(raw)]
        if self.type == "bit" and isinstance(raw, int):
            return bool(raw)
        if self.scaled and type(raw) in (int, float):
            # 15 digits, so that 234 * 0.1 is 23.4.
            return float(format(raw * self.scale + self.offset, ".15g"))
        return raw

    def raw(self, value: Any) -> Any:
        if self.words is not None:
            if value not in self.words:
                raise Unfit(f"{value!r:.40} is none of the words")
            value = self.words.index(value)
        elif self.scaled:
            value = float(format((value - self.offset) / self.scale, ".15g"))
        return value if self.type is None else fit_raw(value, self.type)

    def unpack(self, registers: Sequence[int]) -> Any:
        if self.type == "uint16" and not self.swap_bytes:
            return registers[0]
        ordered = registers[::-1] if self.swap_words else registers
        data = struct.pack(f"{'<' if self.swap_bytes else '>'}{len(ordered)}H", *ordered)
        (raw,) = _STRUCTS[self.type or "uint16"].unpack(data)
        return shortest_float32(raw) if self.type == "float32" else raw

    def pack(self, raw: Any) -> list[int]:
        data = _STRUCTS[self.type or "uint16"].pack(raw)
        registers = struct.unpack(f"{'<' if self.swap_bytes else '>'}{self.registers}H", data)
        return list(registers[::-1] if self.swap_words else registers)
