"""Driving a run for `bdi run` and `bdi resume`: what brings its inputs, and how it is left."""

from bdi.commands.cli.driving.choosing import drive
from bdi.commands.cli.driving.setup import RunSettings

__all__ = ["RunSettings", "drive"]
