"""What goes into a run and what comes out of it, as frozen, typed values. It is only data."""

from bdi.protocol import (
    conversation_records,
    gate_records,
    model_records,
    operation_records,
    records,
)

# They are imported here, so that every kind is always known.
__all__ = ["conversation_records", "gate_records", "model_records", "operation_records", "records"]
