"""The driver, which owns the clock and the order "journal, then effect", and its two faces.

`agent` is the synchronous face and `live` the anyio one; `driver` says how the parts fit.
"""
