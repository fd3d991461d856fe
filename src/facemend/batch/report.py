"""A batch's report: one row a file, safe to open in a spreadsheet."""

import csv
from collections.abc import Iterable
from pathlib import Path

from facemend.batch.runner import Outcome
from facemend.media.atomic import whole_file
from facemend.media.tables import FORMULA_STARTS, inert_name

REPORT = "facemend-report.csv"


def _inert(text: str) -> str:
    return f"'{text}" if text.startswith(FORMULA_STARTS) else text


def write_report(path: Path, outcomes: Iterable[Outcome]) -> None:
    with whole_file(path) as draft, draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        # Quoted throughout, since a spreadsheet set to split at semicolons would otherwise start a cell inside a name.
        rows = csv.writer(file, quoting=csv.QUOTE_ALL)
        rows.writerow(["file", "faces", "share_repainted", "notes", "error"])
        for outcome in outcomes:
            tally = outcome.tally
            figures = (tally.faces, f"{tally.repainted:.6f}", _inert("; ".join(tally.notes))) if tally else ("", "", "")
            rows.writerow([inert_name(outcome.task.name), *figures, _inert(outcome.error)])
