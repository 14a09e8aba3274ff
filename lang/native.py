"""Directions for mypyc, which a pure install must be able to read without it."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mypy_extensions import mypyc_attr
else:

    def mypyc_attr(**directions):
        return lambda marked: marked


__all__ = ["mypyc_attr"]
