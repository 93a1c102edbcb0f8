"""A text table read one line at a time, so that damage ends where its line does."""

import csv
import re
from collections import Counter
from dataclasses import replace

import pandas as pd

from fulmen_models.data.document import Document
from fulmen_models.data.layout import MAX_TITLE_ROWS, Layout, find_layout, split, ualf_layout
from fulmen_models.data.options import ReadOptions
from fulmen_models.data.table import Table, check_cells, half_written, table_of

_LINE_END = re.compile(r"\r\n|\r|\n")
# Stands for the rest of a cell that was cut, so that what is left never reads as a value.
_CUT = "\ufffd"


def lines_of(document: Document) -> list[str]:
    return _LINE_END.split(document.data.decode("utf-8-sig", "replace"))


def table_by_line(document: Document, options: ReadOptions) -> Table:
    """Without the lines that have too many cells, as nothing tells which cell is which."""
    document = replace(document, data=document.data.replace(b"\0", b"?"))
    layout, lines = find_layout(document, options), lines_of(document)
    if layout.format == "ualf":
        counts = Counter(len(line.split()) for line in lines[layout.skip :][:MAX_TITLE_ROWS])
        usual = max((n for n in counts if n >= 10), key=lambda n: (counts[n], n == 25, n))
        layout = ualf_layout(usual, layout.skip)
    check_cells(document, layout)
    if half_written(document, layout):
        lines[-1] += _CUT
    width = len(layout.names)
    rows = {}
    for number, line in enumerate(lines[layout.skip :], layout.skip + 1):
        cells = _cells(line, layout)
        if not any(cells[width:]):
            rows[number] = cells[:width] + [""] * (1 + max(0, width - len(cells)))
    frame = pd.DataFrame(list(rows.values()), list(rows), range(width + 1), dtype=object)
    return table_of(document, options, layout, frame)


def _cells(line: str, layout: Layout) -> list[str]:
    if layout.separator == " ":
        line = line.replace("\t", " ")
    try:
        return split(line + _CUT if line.count('"') % 2 else line, layout.separator)
    except csv.Error:
        return []
