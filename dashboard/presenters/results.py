"""A job's results as a table: each row's values, state and outputs."""

import json
import re
from collections import Counter
from typing import Any

from django.http.response import HttpResponseBase

from agentcore.errors import ActionError
from agentcore.spreadsheets.writing import Table, write_xlsx
from agentcore.text import shorten
from dashboard.formats.csv_export import attachment, csv_response
from dashboard.formats.downloads import file_response
from dashboard.lib.errors import Refused
from dashboard.lib.spools import Spool
from dashboard.models import SkillJob
from dashboard.presenters import skills
from dashboard.services.skills import tables

_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_LONGEST_XLSX_CELL = 32_000
_LONGEST_GIST = 200
_NOT_TEXT = re.compile(r"@e\w+ \[|(Page|URL): ")


def as_text(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)


def _text_lines(snapshot: str) -> list[str]:
    lines = (line.strip() for line in snapshot.splitlines())
    plain = (re.sub(r"^#+ |^- |(?<!\S)[@|](?!\S)", "", line) for line in lines if not _NOT_TEXT.match(line))
    return list(dict.fromkeys(" ".join(line.split()) for line in plain if any(map(str.isalnum, line))))


def _gists(snapshots: list[str]) -> list[str]:
    """What each page says, without its controls. Of a long page, the lines that the other rows' pages lack."""
    pages = list(map(_text_lines, snapshots))
    counts = Counter(line for lines in pages for line in lines)

    def gist(lines: list[str]) -> str:
        own = [line for line in lines if counts[line] < len(pages)]
        return shorten(" · ".join(own if own and sum(map(len, lines)) > _LONGEST_GIST else lines), _LONGEST_GIST)

    return list(map(gist, pages))


def with_plain_outputs(runs: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Make the outputs of these runs text, and put its gist in place of a snapshot."""
    for run in runs:
        run["outputs"] = {name: as_text(value) for name, value in run["outputs"].items()}
    for name in {name for run in runs for name in run["outputs"]}:
        pages = [
            run["outputs"]
            for run in runs
            if re.search(r"\APage: .*\nURL: |^@e\w+ \[", run["outputs"].get(name, ""), re.MULTILINE)
        ]
        for outputs, gist in zip(pages, _gists([each[name] for each in pages]), strict=True):
            outputs[name] = gist
    return runs


def _lines(job: SkillJob) -> tuple[list[str], list[list[Any]]]:
    runs = with_plain_outputs(skills.runs(job.runs.order_by("row"), job))
    known = [each.name for each in job.release.version.definition.parameters]
    given = dict.fromkeys(name for run in runs for name in run["params"])
    params = [*(name for name in known if name in given), *(name for name in given if name not in known)]
    outputs = list(dict.fromkeys(name for run in runs for name in run["outputs"]))
    rows = []
    for run in runs:
        # A cell that had an error stays one, so that the row is held back again if this file is uploaded.
        values = [run["params"].get(name, "#N/A" if run["held"] == "faulty" else "") for name in params]
        state = tables.DONE_BEFORE if run["held"] == "done" else run["state"]
        rows.append([run["row"], *values, state, *(run["outputs"].get(name, "") for name in outputs), run["error"]])
    return [tables.ROW, *params, tables.RESULT, *outputs, tables.ERROR], rows


def as_csv(job: SkillJob) -> HttpResponseBase:
    return csv_response(f"{job.skill.key}-results.csv", *_lines(job))


def as_xlsx(job: SkillJob) -> HttpResponseBase:
    header, rows = _lines(job)
    cells = [[shorten(as_text(cell), _LONGEST_XLSX_CELL) for cell in row] for row in rows]
    try:
        write_xlsx(Table(header, cells), file := Spool())
    except ActionError as error:
        raise Refused(413, str(error)) from None
    return file_response(file, _XLSX, attachment(f"{job.skill.key}-results.xlsx"))
