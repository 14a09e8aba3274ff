"""What goes into a run and what comes out of it, as frozen, typed values. It is only data."""

from bdi.protocol import model_records, records

__all__ = ["model_records", "records"]  # imported here, so that every kind is always known
