"""What a `Scan` does beyond an `Observe`, and how one is made small enough to journal.

A host hands over every reading of every scan. Just before the step, `shortened` leaves out those
that the run already holds from that source, and marks the scan `steady`, which reads them all
again. It does so only where that has the same effect, so a host need not remember what it sent.
"""

from __future__ import annotations

from msgspec.structs import replace

from bdi.core.members import Members
from bdi.protocol.inputs import Fact, Scan
from bdi.protocol.records import BadRecord

FEW = 8  # so few unchanged readings are kept, for whoever reads the journal


def retract_bad(members: Members, scan: Scan) -> None:
    for name, pattern, because in scan.bad:
        owner = members.owner_of(name)
        owner.recorder.record(BadRecord, name.rpartition(".")[2], pattern, scan.source, because)
        if pattern is not None:
            beliefs, store = members.stores[name]
            store.forget_all(pattern, beliefs.source(scan.source))


def read_again(members: Members, source: str) -> None:
    for member in members.all:
        reader = member.beliefs.source(source)
        for store in member.beliefs.stores.values():
            if store.rows:
                store.refresh_all(reader)


def shortened(members: Members, scan: Scan) -> Scan:
    """For a scan that is admitted, and before which no timer is due."""
    stores, source = members.stores, scan.source
    changed: list[Fact] = []
    unchanged: set[Fact] = set()
    for fact in scan.sense:
        held = stores[fact[0]][1].rows.get(fact[1])
        if held is not None and held[0].text == source:
            unchanged.add(fact)
        else:
            changed.append(fact)
    if len(unchanged) <= FEW:
        return scan
    patterns = [*scan.retract, *((name, row) for name, row, _ in scan.bad if row is not None)]
    for name, row in changed:
        columns = stores[name][1].columns
        key = [None if column.latest else value for column, value in zip(columns, row, strict=True)]
        patterns.append((name, tuple(key)))
    going = {
        (name, row)
        for name, pattern in patterns
        for row in stores[name][1].matching(pattern)
        if stores[name][1].rows[row][0].text == source
    }
    owned = sum(held[0].text == source for _, s in stores.values() for held in s.rows.values())
    if owned != len(unchanged) + len(going) or not going.isdisjoint(unchanged):
        return scan
    return replace(scan, sense=tuple(changed), steady=True)
