"""Driving a run for `bdi run` and `bdi resume`: what brings its inputs, and how it is left."""

from bdi.cli.driving.choosing import drive
from bdi.cli.driving.setup import Settings

__all__ = ["Settings", "drive"]
