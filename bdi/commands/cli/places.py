"""Where a journal goes when nobody says."""

from __future__ import annotations

import os
import time
from pathlib import Path

RUNS = Path(".bdi")
STORE = RUNS / "store"  # a server's


def new_journal(name: str) -> Path:
    RUNS.mkdir(exist_ok=True)
    return RUNS / f"{name[:40]}-{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}.db"
