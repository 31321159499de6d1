"""Actions that write tables and text into the workspace."""

import asyncio
import csv
import io
import json
import mimetypes
import re
from pathlib import Path
from typing import Any, ClassVar

from pydantic import field_validator

from agentcore.actions.context import ActionContext
from agentcore.actions.registry import Action, Plan, Ref
from agentcore.browser.input.scrolling import wheel_over
from agentcore.browser.reading.tables import TableReader, find_table
from agentcore.errors import ActionError, NotUnderstood
from agentcore.security.gate.intent import Intent
from agentcore.spreadsheets.writing import TABLE_SUFFIXES, Table, as_csv, table_content
from agentcore.text import map_strings, shorten
from agentcore.workspace import MAX_FILE_BYTES

# The workspace can be opened as a site, where such a file would run a script or call other sites with nobody asked.
_ACTIVE_TYPE = re.compile(r"html|xml|script|css|rfc822|multipart|pdf")


def _table_file(context: ActionContext, path: str) -> Path:
    if Path(path).suffix.lower() not in TABLE_SUFFIXES:
        raise NotUnderstood("The name of a file of rows must end in .csv, .xlsx or .json.")
    return context.workspace.writable(path)


def _held_by(file: Path, *, append: bool) -> bytes:
    return file.read_bytes() if append and file.is_file() else b""


def _store(context: ActionContext, file: Path, content: bytes, *, append: bool) -> str:
    """Write the file. Returns its path for the result, which says if that replaced one."""
    if len(content) > MAX_FILE_BYTES:
        raise ActionError(f"Nothing was written, since the file would pass the limit of {MAX_FILE_BYTES // 2**20} MB.")
    replaces = not append and file.is_file()
    file.write_bytes(content)
    return context.workspace.spell(file) + (", in place of the file that was there" if replaces else "")


def _rows(count: int) -> str:
    return f"{count} row{'' if count == 1 else 's'}"


async def _save_table(context: ActionContext, file: Path, table: Table, *, append: bool) -> str:
    def content_and_total() -> tuple[bytes, int]:
        header, rows = map_strings([table.header, table.rows], context.vault.sanitize)
        return table_content(Table(header, rows, table.header_may_be_data), file.suffix, existing)

    existing = _held_by(file, append=append)
    content, total = await asyncio.to_thread(content_and_total)
    path = _store(context, file, content, append=append)
    return f"Added to {path}, which now has {_rows(total)}." if existing else f"Wrote {_rows(total)} to {path}."


class Extract(Action, tool="extract", in_skills="acts"):
    """Save a whole table, grid or list as .csv, .xlsx or .json: the one that holds `ref`, else the largest, or the
    largest `containing` a text. It scrolls by itself. For each further page, use `append`."""

    writes_file: ClassVar[bool] = True
    path: str
    ref: Ref = ""
    containing: str = ""
    append: bool = False

    async def plan(self, context: ActionContext) -> Plan:
        file = _table_file(context, self.path)
        target = await context.find(self.ref, first=True) if self.ref else None
        found = await find_table(context.tab, target, self.containing)
        if target:  # a skill must find the table, whichever rows it has by then
            context.described.pop(str(self.ref), None)
            await context.note_target(str(self.ref), found.element, to_act=False)

        async def run() -> str:
            await (reader := TableReader(context.tabs, found, wheel_over)).read()
            if not (table := reader.readings.table()).lines:
                raise ActionError("The table is empty, so nothing was written.")
            saved = await _save_table(context, file, table, append=self.append)
            if reader.is_cut_short:
                raise ActionError(f"{saved} The table goes on beyond that, which is the limit. Filter it first.")
            lines = [saved, *_sample(table), *self._doubts(context, file, table, reader)]
            context.gate.scan(context.tab, result := "\n".join(lines))
            return result

        return Plan(self.summary(), Intent("move", gesture="scroll"), run, found.element.world, dialog_completes=False)

    def _doubts(self, context: ActionContext, file: Path, table: Table, reader: TableReader) -> list[str]:
        doubts, before = [], context.last_extracted
        context.last_extracted = hash((file, *map(tuple, table.rows)))
        if self.append and before == context.last_extracted:
            doubts.append("These are the same rows as last time, so the file has them twice. Did the page move on?")
        if more := max(reader.stated_rows - reader.readings.lines_read, reader.readings.missing):
            doubts.append(f"The grid counts {_rows(more)} more, which it did not draw. They may be on other pages.")
        return doubts

    def summary(self) -> str:
        return f"{'Add' if self.append else 'Extract'} the table to {self.path}"


def _sample(table: Table) -> list[str]:
    shown = {"Columns": table.header, "First": next(iter(table.rows), []), "Last": (table.rows[1:] or [[]])[-1]}
    return [f"{name}: {shorten(' '.join(' | '.join(cells).split()), 300)}" for name, cells in shown.items() if cells]


def _as_cell(value: object) -> object:
    return "" if value is None else json.dumps(value) if isinstance(value, bool) else value


class WriteFile(Action, tool="write_file", effect="read", in_skills="acts"):
    """Write a workspace file: `text`, or `rows` of cells, the header first, as .csv, .xlsx or .json."""

    writes_file: ClassVar[bool] = True
    path: str
    text: str = ""
    rows: list[list[str]] = []
    append: bool = False

    @field_validator("rows", mode="before")
    @classmethod
    def _as_lists_of_text(cls, rows: Any) -> Any:
        """Accept records, empty cells and booleans, as a model without the schema writes them."""
        if not isinstance(rows, list):
            return rows
        if rows and all(isinstance(row, dict) for row in rows):
            header = list(dict.fromkeys(name for row in rows for name in row))
            rows = [header, *([row.get(name) for name in header] for row in rows)]
        return [list(map(_as_cell, row)) if isinstance(row, list) else row for row in rows]

    async def run(self, context: ActionContext) -> str:
        if self.text and self.rows:
            raise NotUnderstood("Give text or rows, not both.")
        if self.rows:
            table = Table(self.rows[0], self.rows[1:], header_may_be_data=True)
            return await _save_table(context, _table_file(context, self.path), table, append=self.append)
        suffix, text = Path(self.path).suffix.lower(), context.vault.sanitize(self.text)
        if suffix == ".xlsx":
            raise NotUnderstood("An XLSX file takes rows, not text.")
        if _ACTIVE_TYPE.search(mimetypes.guess_type(f"file{suffix}")[0] or ""):
            raise NotUnderstood(f"A {suffix} file could run in the browser, so none is written. Use .txt or .md.")
        file = context.workspace.writable(self.path)
        content = _held_by(file, append=self.append)
        if suffix in (".csv", ".tsv"):
            start = "\ufeff" if not content else "" if content.endswith(b"\n") else "\r\n"
            text = start + _without_formulas(text.removeprefix("\ufeff"))
        path = _store(context, file, content + text.encode(), append=self.append)
        return f"{'Added' if content else 'Wrote'} {len(self.text)} characters to {path}."

    def summary(self) -> str:
        return f"{'Add to' if self.append else 'Write'} {self.path}"


def _without_formulas(text: str) -> str:
    delimiter = max(",;\t", key=text.partition("\n")[0].count)
    try:
        return as_csv(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter), delimiter)
    except csv.Error as error:
        raise NotUnderstood(f"The text is not CSV: {error}. Give rows instead.") from None
