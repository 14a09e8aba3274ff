"""Random types, and Python values of them."""

from typing import NamedTuple

from hypothesis import strategies as st

_TEXT = st.text(st.characters(exclude_categories=["Cs"]), max_size=4) | st.sampled_from(["", '"{'])


class Kind(NamedTuple):
    """`values` gives lists and dicts as a host gets them back; `rank` says how they are ordered."""

    text: str
    records: tuple[str, ...]
    values: st.SearchStrategy
    rank: object = lambda value: value


SCALARS = [
    Kind("Int", (), st.integers(-(2**63), 2**63 - 1) | st.integers(0, 2)),
    Kind("Float", (), st.floats(allow_nan=False, allow_infinity=False).map(lambda x: x + 0.0)),
    Kind("Bool", (), st.booleans()),
    Kind("String", (), _TEXT),
]


@st.composite
def kinds(draw, levels=3, name="R"):
    shape = draw(
        st.sampled_from(["list", "map", "record", "optional", "scalar"][: 4 + (levels < 3)])
    )
    if not levels or shape == "scalar":
        return draw(st.sampled_from(SCALARS))
    a = draw(kinds(levels - 1, name + "a"))
    if shape == "list":
        values = st.lists(a.values, max_size=3)
        return Kind(f"[{a.text}]", a.records, values, lambda v: [a.rank(x) for x in v])
    if shape == "map":
        values = st.dictionaries(_TEXT, a.values, max_size=3).map(lambda m: dict(sorted(m.items())))
        text = f"{{String: {a.text}}}"
        return Kind(text, a.records, values, lambda v: [(k, a.rank(x)) for k, x in v.items()])
    if shape == "optional":
        text, values = a.text.removesuffix("?") + "?", st.none() | a.values
        return Kind(text, a.records, values, lambda v: [] if v is None else [a.rank(v)])
    b = draw(kinds(levels - 1, name + "b"))
    records = (*a.records, *b.records, f"record {name} {{ z: {a.text}, a: {b.text} }}")
    values = st.tuples(a.values, b.values).map(lambda both: dict(zip("za", both, strict=True)))
    return Kind(name, records, values, lambda v: (a.rank(v["z"]), b.rank(v["a"])))
