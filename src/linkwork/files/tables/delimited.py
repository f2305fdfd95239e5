"""Tables in text files, whose form is worked out from their first lines."""

import csv
import functools
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np

from linkwork.errors import InputError
from linkwork.files.tables import cells
from linkwork.files.tables.contents import MOST_BYTES, MOST_CELLS, Cells, Contents, check_size, is_blank
from linkwork.files.tables.grid import contents_of
from linkwork.files.tables.header import SAMPLE, header_of
from linkwork.files.tables.options import Options
from linkwork.files.tables.titles import Title, is_row_of_units
from linkwork.files.tables.values import looks_like_time
from linkwork.files.text import decoded, encoding_of, read_bytes

# The bytes from which a text file's form is worked out.
START = 1_000_000
_NARROW = 20  # So few columns cannot make a file much larger in memory than it is.
_DELIMITERS = ("\t", ";", "|", ",", " ")
# But #N/A and #DIV/0! are a spreadsheet's errors.
_REMARK = re.compile(r"^\s*(?!#N/A|#[A-Z/0]+[!?])(#|%|//)+ *")
_QUOTED = re.compile(r'(?<![^,;\t\n])"(?:[^"]|""){0,500}+"(?![^,;\t\n])')
# Among spaces, a unit stays with its title, and AM or PM with its time.
_WORD = re.compile(r'"[^"]*"|\S+(?:\s+[(\[][^)\]]*[)\]]|(?<=\d) [AP]M\b)?')


class TextFile:
    """`head` has its first lines. `start` is its first bytes, or all of a small one."""

    def __init__(self, source: str, start: bytes, options: Options) -> None:
        self.source, self.options, self._small = source, options, len(start) < START
        self.encoding = options.encoding or encoding_of(start)
        self._start = self._text(start)
        lines = self._start.split("\n", most := SAMPLE + (options.header or 0))
        self.head = (lines if self._small else lines[:-1])[:most]
        if self._start.count("\0", 0, 100) > 9:
            raise InputError(
                'this is not text, nor a format that is known. If it is text, give encoding=, as "utf-16-le".'
            )

    def _text(self, content: bytes) -> str:
        """With each row on one line, though a spreadsheet's cell may have a line break in it."""
        text = decoded(content, self.encoding)
        return _QUOTED.sub(lambda cell: cell[0].replace("\n", " "), text) if '"' in text else text

    def lines(self) -> list[str]:
        text = self._start if self._small else self._text(read_bytes(Path(self.source), MOST_BYTES))
        return text.split("\n")

    def delimiter(self, skip: int = 0) -> str:
        return self.options.delimiter or _delimiter(self.head[skip:], self.options.decimal)

    def plain(self, format: str, header: int | None) -> Contents:
        """As a table with a row of titles, or none."""
        delimiter = self.delimiter(max((header or 0) - 1, 0))
        rows = _head_rows(self.head, delimiter, header)
        found = header_of(self.source, rows, header, commas=delimiter == ",")
        return self.below(format, found.titles, found.line, found.first, delimiter)

    def below(self, format: str, titles: Sequence[Title], header: int, first: int, delimiter: str) -> Contents:
        """The rows from the line `first` on, counted from 0."""
        form: dict[str, object] = {"encoding": self.encoding, "delimiter": delimiter, "header": header}
        if not self._small:
            sample = rows_of((line for line in self.head[first:] if not _REMARK.match(line)), delimiter)
            mark = self.options.decimal or cells.decimal_mark(cell for row in sample for cell in row)
            if (columns := self._read_quickly(first, len(titles), delimiter, mark)) is not None:
                used = [n for n, title in enumerate(titles) if title.name or not is_blank(columns[n])]
                titles, columns = [titles[n] for n in used], [columns[n] for n in used]
                return Contents(
                    format, titles, columns, form | {"decimal": mark}, functools.partial(self._numbers, first)
                )
        numbered = self._numbered(first)
        body = list(zip((n for n, _ in numbered), rows_of((line for _, line in numbered), delimiter), strict=True))
        if delimiter == " ":
            _refuse_gaps(body[:-1], len(titles))  # The last may have been cut off.
        return contents_of(format, titles, body, self.options.decimal, form)

    def _numbered(self, first: int) -> list[tuple[int, str]]:
        body = enumerate(self.lines()[first:], start=first + 1)
        return [(number, line) for number, line in body if line.strip() and not _REMARK.match(line)]

    def _numbers(self, first: int) -> list[int]:
        return [number for number, _ in self._numbered(first)]

    def _read_quickly(self, first: int, width: int, delimiter: str, mark: str) -> list[Cells] | None:
        """A large file is mostly plain, and pandas reads that far faster. None if this one is not."""
        import pandas

        path = Path(self.source)
        if path.stat().st_size * width > 2 * MOST_CELLS and width > _NARROW:  # Short rows would be filled up.
            with path.open("rb") as raw:
                check_size(sum(block.count(b"\n") for block in iter(lambda: raw.read(START), b"")), width)
        form = {"sep": r"\s+" if delimiter == " " else delimiter, "decimal": mark, "skiprows": first, "header": None}
        # A lone quote in a line that is skipped would swallow the next ones.
        form["quoting"] = csv.QUOTE_NONE if any(line.count('"') % 2 for line in self.head) else csv.QUOTE_MINIMAL
        form |= {"encoding": self.encoding, "encoding_errors": "replace", "compression": None}
        try:
            with warnings.catch_warnings(action="ignore", category=pandas.errors.DtypeWarning):
                frame = pandas.read_csv(path.absolute(), skipinitialspace=True, **form)
        except ValueError:
            return None
        columns = [each.to_numpy(float if each.dtype.kind in "fiu" else object) for _, each in frame.items()]
        numeric = [each for each in columns[:width] if each.dtype == float]
        if len(columns) < width or not all(map(is_blank, columns[width:])) or not numeric:
            return None
        # A row with no number is a remark or a footer; and among spaces, a short one has a gap.
        empty = functools.reduce(
            lambda rows, each: rows[np.isnan(each[rows])], numeric, np.flatnonzero(np.isnan(numeric[0]))
        )
        ragged = delimiter == " " and frame[width - 1].isna().any()
        return None if len(empty) or ragged or any(np.isinf(each).any() for each in numeric) else columns[:width]


def rows_of(lines: Iterable[str], delimiter: str) -> Iterator[list[str]]:
    for line in lines:
        if delimiter == " ":
            found = [each.strip('"') for each in _WORD.findall(line)]
        else:
            found = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
        yield [cells.cleaned(each) for each in (found[1:] if delimiter == "|" == line[:1] else found)]


def _head_rows(head: list[str], delimiter: str, header: int | None) -> list[list[str]]:
    """The titles may be in a remark, as NumPy writes them, but no remark is data."""
    rows = list(rows_of((_REMARK.sub("", line) for line in head), delimiter))
    pairs = list(zip(head, rows, strict=True))
    widths = {len(row) for line, row in pairs if not _REMARK.match(line) and cells.has_number(row)}
    titled = False
    for number, (line, row) in enumerate(pairs, start=1):
        words = not cells.has_number(row)
        if delimiter == " " and words and len(row) not in widths:  # Its titles may have single spaces in them.
            bare = _REMARK.sub("", line).strip()
            apart, single = (list(map(cells.cleaned, each)) for each in (re.split(r"\s{2,}|\t", bare), bare.split()))
            if len(single) in widths and is_row_of_units(single, []):
                row[:] = single
            elif number != header or len(apart) > 1:
                row[:] = apart
        if not _REMARK.match(line):
            titled = words and len(row) in widths and len(row) > 1
        elif number != header and (titled or len(row) not in widths or not words):
            row.clear()
    return rows


def _refuse_gaps(rows: list[tuple[int, list[str]]], width: int) -> None:
    for number, row in rows:
        if len(row) < width and all(map(cells.is_numeric, row)):
            raise InputError(
                f"line {number} has {len(row)} values of {width}, and spaces do not show which is missing. "
                "Write nan in its place."
            )


def _delimiter(lines: list[str], decimal: str | None) -> str:
    """The first that parts the most lines into nothing but numbers."""
    data = [line for line in lines if re.search(r"\d", line) and not _REMARK.match(line)][-50:]

    def merit(mark: str) -> tuple[bool, float]:
        rows = list(rows_of(data, mark))
        parted = 2 * sum(len(row) > 1 and cells.has_number(row) for row in rows) >= max(len(rows), 1)
        share = np.mean(
            [cells.is_numeric(cell) or looks_like_time(cell) for row in rows for cell in row if cell] or 0
        ).item()
        return parted, mark in "\t;|" or share

    marks = [mark for mark in _DELIMITERS if mark != decimal]
    best = max(marks, key=merit)
    if not merit(best)[0]:
        return "\t"
    titled = any(len(row) == 2 and not cells.has_number(row) for row in rows_of(lines, ","))
    numeric = [line.strip() for line in data if cells.is_numeric(line.strip())]
    doubtful = numeric and all(re.fullmatch(r"[-+]?\d+(,\d+)?", line) for line in numeric)
    if best == "," and doubtful and not (decimal or titled):
        raise InputError(f'"{numeric[-1]}" may be one number or two. Say which, with decimal="," or delimiter=",".')
    return " " if best == "\t" and _is_padded(data) else best


def _is_padded(lines: list[str]) -> bool:
    """Whether each row has as many numbers, and as many tabs between them as it takes to line them up by eye."""
    rows = [row for row in rows_of(lines, "\t") if all(map(cells.is_numeric, filter(None, row)))]
    return len({len(row) for row in rows}) > 1 == len({sum(map(bool, row)) for row in rows}) and any(
        "" in row[: cells.filled(row)] for row in rows
    )
