"""Tables whose columns are set apart by spaces, where only its place shows a blank cell."""

import re
from collections.abc import Iterable, Iterator

from bdi.events.csv.table import NumberedRow
from bdi.events.csv.text import LogError

_QUOTED = r'"(?:[^"]|"")*"'
_STAMP = (
    r"\d+[-/.]\w+[-/.]\d+ {1,2}\d\d?:\d\d\S*(?: [AaPp]\.? ?[Mm]\.?(?!\S))?"
    r"(?: (?:UTC|GMT|[A-Z]{1,2}[EDS]T|[-+]\d\d:\d\d|[-+]0\d\d0)(?!\S))?"
)
_WORDS = re.compile(rf"{_QUOTED}|[^ \n]+")
_STAMPS = re.compile(rf"{_QUOTED}|{_STAMP}|[^ \n]+")
# Words with one space between them, unless they are two numbers.
_PHRASES = re.compile(rf'{_QUOTED}|[^ \n]+(?: (?!(?<=\d )[-+]?[\d.,]+(?!\S))[^ \n"]+)*')
_Cells = list[re.Match[str]]


class AlignedColumns:
    """One space may be inside a name or a date, so the header and rows are cut to agree."""

    def __init__(self, header: str, below: list[str]) -> None:
        header = re.sub(r"^[#%]+(?= )", lambda mark: " " * len(mark[0]), header)
        header = re.sub(r" ?[(\[][^()\[\]]*[)\]]", lambda m: m[0].replace(" ", "\xa0"), header)
        rows = [line for line in below if re.search(r'(^| )"?[-+]?\d', line) and line[0] != "#"]
        cuts = [(_WORDS, _STAMPS), (_PHRASES, _STAMPS), (_WORDS, _WORDS), (_PHRASES, _PHRASES)]
        cuts = cuts if "  " in header.strip() else cuts[::2]
        widest = {cut: max((len(cut.findall(row)) for row in rows), default=0) for _, cut in cuts}
        agreed = (pair for pair in cuts if len(pair[0].findall(header)) == widest[pair[1]])
        names, cut = next(agreed, cuts[0])
        self._heads = list(names.finditer(header))
        self.names, self.width = list(map(_text, self._heads)), len(self._heads)
        self._cuts = (_PHRASES, cut) if len(_PHRASES.findall(header)) == self.width else (cut,)

    def rows(self, lines: Iterable[str], first: int) -> Iterator[NumberedRow]:
        full = self._heads
        for number, line in enumerate(lines, first):
            for cut in self._cuts:
                cells = list(cut.finditer(line))
                full = cells if len(cells) == self.width else full
                if row := self._placed(cells, full) or self._placed(cells, self._heads):
                    break
            else:
                row = list(map(_text, cells)) if len(cells) > self.width else [line.strip()]
                if len(row) == 1 and row[0][:1].isdigit():
                    advice = "align them under the header, or fill the gap with NA"
                    raise LogError(f"this row lacks a cell, and could lack any: {advice}", number)
            yield number, row

    def _placed(self, cells: _Cells, columns: _Cells) -> list[str]:
        """The row, if each of its cells has a column of its own."""
        if len(cells) == self.width:
            return list(map(_text, cells))
        row, place = [""] * self.width, -1
        padded = any("  " in heads[0].string for heads in (columns, self._heads))
        for before, cell in zip([None, *cells], cells, strict=False):
            if padded:
                under = [c.start() < cell.end() and cell.start() < c.end() for c in columns]
                place = under.index(True) if sum(under) == 1 else self.width
            else:  # each space is a separator
                place += cell.start() - (before.end() if before else -1)
            if place >= self.width or row[place]:
                return []
            row[place] = _text(cell)
        return row


def _text(cell: re.Match[str]) -> str:
    return cell[0][1:-1].replace('""', '"').strip() if cell[0][0] == '"' else cell[0]
