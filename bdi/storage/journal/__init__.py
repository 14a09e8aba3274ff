"""The journal: one SQLite file with a run's program, its inputs and the records they gave.

`format` says what is stored, `writer` and `reader` move it, `store` says what the writer needs
of a database, and the rest is built on those.
"""
