"""Functions on lists."""

from __future__ import annotations

from lang.values import MAX_TEXT, Fault, ListValue, plain


def ascending(values: ListValue) -> ListValue:
    return ListValue(tuple(sorted(values.parts)), values.size)


def join(values: ListValue, between: str) -> str:
    texts = [plain(part) for part in values.parts]
    if sum(map(len, texts)) + len(between) * (len(texts) - 1) > MAX_TEXT:
        raise Fault(f"a text may have at most {MAX_TEXT:,} characters")
    return between.join(texts)
