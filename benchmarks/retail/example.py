"""The example's program and shop, and the records that the benchmarks run them on."""

from __future__ import annotations

import gzip
import json
import runpy
from copy import deepcopy
from pathlib import Path
from typing import Any

from benchmarks.retail.policy import Data

FOLDER = Path(__file__).parents[2] / "examples" / "retail"
POLICY = FOLDER / "retail.bdi"
Shop: Any = runpy.run_path(str(FOLDER / "shop.py"))["Shop"]


def read_shop(folder: Path | None) -> Data:
    """The `db.json.gz` in that folder, or else the example's small shop."""
    if folder is None:
        return dict(json.loads((FOLDER / "shop.json").read_bytes()))
    return dict(json.loads(gzip.decompress((folder / "db.json.gz").read_bytes())))


def part_of(data: Data, users: list[str]) -> Data:
    """A copy of these users and their orders. No tool changes a product."""
    orders = [id for user in users for id in data["users"][user]["orders"]]
    return {
        "users": {id: deepcopy(data["users"][id]) for id in users},
        "orders": {id: deepcopy(data["orders"][id]) for id in orders},
        "products": data["products"],
    }
