"""Tables whose columns are set apart by spaces, where only its place shows a blank cell."""

import re
from collections.abc import Iterable, Iterator

from bdi.storage.events.csv.table import NumberedRow
from bdi.storage.events.csv.text import LogError

_QUOTED = r'"(?:[^"]|"")*"'
_CLOCK = (
    r"\d\d?:\d\d\S*(?: [AaPp]\.? ?[Mm]\.?(?!\S))?"
    r"(?: (?:UTC|GMT|[A-Z]{1,2}[EDS]T|[-+]\d\d:\d\d|[-+]0\d\d0)(?!\S))?"
)
_WORDS = re.compile(rf"{_QUOTED}|{_CLOCK}|[^ \n]+")
_STAMPS = re.compile(rf"\d+([-/.])\w+\1\d+  ?{_CLOCK}|{_WORDS.pattern}")
# Words with one space between them, unless they are two numbers.
_PHRASES = re.compile(rf'{_QUOTED}|[^ \n]+(?: (?!(?<=\d )[-+]?[-\d.,/]+(?!\S))[^ \n"]+)*')
_Cells = list[re.Match[str]]


class AlignedColumns:
    """One space may be inside a name or a date, so the header and rows are cut to agree."""

    def __init__(self, header: str, below: list[str]) -> None:
        header = re.sub(r"^[#%]+(?= )", lambda mark: " " * len(mark[0]), header.expandtabs())
        header = re.sub(r" ?[(\[][^()\[\]]*[)\]]", lambda m: m[0].replace(" ", "\xa0"), header)
        rows = [x.expandtabs() for x in below if re.search(r'(^|\s)"?[-+]?\d', x) and x[0] != "#"]
        cuts = [(_WORDS, _STAMPS), (_PHRASES, _STAMPS), (_WORDS, _WORDS), (_PHRASES, _PHRASES)]
        cuts = cuts if "  " in header.strip() else cuts[::2]
        widest = {cut: max((len(cut.findall(row)) for row in rows), default=0) for _, cut in cuts}
        agreed = (pair for pair in cuts if len(pair[0].findall(header)) == widest[pair[1]])
        names, cut = next(agreed, cuts[0])
        self._heads = list(names.finditer(header))
        self.names = [_text(head).replace("\xa0", " ") for head in self._heads]
        phrased = "  " in header and len(_PHRASES.findall(header)) == len(self.names)
        self._cuts = (_PHRASES, cut) if phrased else (cut,)

    def rows(self, lines: Iterable[str], first: int) -> Iterator[NumberedRow]:
        full, width = self._heads, len(self.names)
        for number, line in enumerate(map(str.expandtabs, lines), first):
            for cut in self._cuts:
                cells = list(cut.finditer(line))
                full = cells if len(cells) == width else full
                if row := _placed(cells, full) or _placed(cells, self._heads):
                    break
            else:
                row = list(map(_text, cells)) if len(cells) > width else [line.strip()]
                if len(row) == 1 and row[0][:1].isdigit():
                    advice = "align them under the header, or fill the gap with NA"
                    raise LogError(f"this row lacks a cell, and could lack any: {advice}", number)
            yield number, row


def _placed(cells: _Cells, columns: _Cells) -> list[str]:
    """The row, if each of its cells has a column of its own."""
    if len(cells) == len(columns):
        return list(map(_text, cells))
    row, place = [""] * len(columns), -1
    for before, cell in zip([None, *cells], cells, strict=False):
        if "  " in columns[0].string:
            under = [c.start() < cell.end() and cell.start() < c.end() for c in columns]
            place = under.index(True) if sum(under) == 1 else len(row)
        else:  # each space is a separator
            place += cell.start() - (before.end() if before else -1)
        if place >= len(row) or row[place]:
            return []
        row[place] = _text(cell)
    return row


def _text(cell: re.Match[str]) -> str:
    return cell[0][1:-1].replace('""', '"').strip() if cell[0][0] == '"' else cell[0]
