"""OpenTelemetry spans for intentions, actions and asks.

`tracking` finds the spans in a run's records and needs no extra; `sending` exports them.
"""
