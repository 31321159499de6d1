"""Allowances in words."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from django.template.defaultfilters import pluralize

from agentcore.security.gate.allowances.lines import Limit, Line
from agentcore.security.gate.allowances.ties import PAGES_ID, RowLine, Tie
from agentcore.security.gate.allowances.trail import TICKED, UNTICKED
from agentcore.security.gate.calls import SOCKET_METHOD
from agentcore.text import shorten
from dashboard.presenters.filters import without_scheme
from dashboard.services.allowances.usage import LineUsage, Usage

_LONGEST_LIMIT = 160
_ROW_VALUE = re.compile(r"“\{\{row:([^{}]+)\}\}”|\{\{row:([^{}]+)\}\}")  # a whole value, or a part of one
_EACH = {"all": "", "run": " in each run", "day": " a day", "week": " a week", "row": " for each row"}
_PRESENT = {"run": "in the latest run", "day": "today (UTC)", "week": "this week (from Monday, UTC)"}
_STATES = {"used_up": "Used up", "revoked": "Revoked", "expired": "Expired", "suspended": "Suspended"}


def _listed(parts: Sequence[str]) -> str:
    return ", and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def _limit_in_words(limit: Limit) -> str:
    if limit.one_of and "" in limit.one_of and (others := list(filter(None, limit.one_of))):
        return f"{limit.model_copy(update={'one_of': others})} or empty"
    return str(limit)


def _is_fixed(limit: Limit) -> bool:
    return limit.equals is not None or limit.unchanged


def _requests(line: Line, period: str, more: str) -> str:
    what = "message" if line.method == SOCKET_METHOD else f"{line.method} request"
    operation = f" ({shorten(line.operation, _LONGEST_LIMIT)})" if line.operation else ""
    control = f" by “{getattr(line.control, 'name', line.control)}”" if line.control else ""
    how_many = f"{line.max_count:,} {more}{what}{pluralize(line.max_count)}{_EACH[period]}"
    return f"{how_many} to {without_scheme(line.url)}{operation}{control}"


def line_in_words(line: Line, period: str, named: Collection[str] = (), *, more: bool = False) -> str:
    """Say what a line allows. Fields with one value are only counted, unless they are `named`."""
    told = {name: limit for name, limit in line.fields.items() if name in named or not _is_fixed(limit)}
    limits = [f"{line.label(name)} is {shorten(_limit_in_words(each), _LONGEST_LIMIT)}" for name, each in told.items()]
    if rest := len(line.fields) - len(told):
        limits.append(f"{rest} {'other ' if told else ''}field{pluralize(rest, ' is,s are')} fixed")
    text = f"Up to {_requests(line, period, 'more ' if more else '')}"
    text += f", if {_listed(limits)}." if limits else ", with no fields."
    if line.total:
        text += f" {line.label(line.total.field)} may add up to {line.total.max:f}{_EACH[period]}."
    return text


def _naming_columns(text: str) -> str:
    text = text.replace(PAGES_ID, "‹its page’s id›")
    return _ROW_VALUE.sub(lambda found: f"the row’s {found[1]}" if found[1] else f"‹the row’s {found[2]}›", text)


def _entered_in_words(tie: Tie) -> str:
    texts = [text if text in (TICKED, UNTICKED) else f"“{text}”" for text in tie.entered.values()]
    rest = ", beside what the page has" if len(tie.sources) > len(texts) else ""
    return _naming_columns(", ".join(texts)) + rest


def _row_facts(line: RowLine) -> dict[str, Any]:
    """What a line for a job's rows takes from each row, and from each row's page."""
    named = [(tie.label or name, tie) for name, tie in line.ties.items()]
    # A value that is hidden or too long is not stored, so nothing holds it to the first row's.
    unfixed = [line.label(name) for name, limit in line.fields.items() if limit.unchanged]
    return {
        "entered": [(label, _entered_in_words(tie)) for label, tie in named if tie.entered],
        "from_page": [label for label, tie in named if not tie.entered] + unfixed,
        "named_by": list(line.record),
    }


def line_facts(line: Line) -> dict[str, Any]:
    """The context of line.html. A line for a job's rows says where each row's values go."""
    varying, fixed = list[tuple[str, str]](), list[tuple[str, str]]()
    of_row, tied = (_row_facts(line), line.ties) if isinstance(line, RowLine) else ({}, {})
    for name, limit in line.fields.items():
        if name in tied or (of_row and limit.unchanged):
            continue
        is_fixed = _is_fixed(limit) and not _ROW_VALUE.search(str(limit))
        (fixed if is_fixed else varying).append((line.label(name), _naming_columns(_limit_in_words(limit))))
    control = getattr(line.control, "name", line.control)
    varying = [*of_row.pop("entered", ()), *varying]
    return of_row | {
        "line": line,
        "address": _naming_columns(line.url),
        "control": control,
        "varying": varying,
        "fixed": fixed,
    }


def _with_use(used: LineUsage) -> dict[str, Any]:
    facts = line_facts(used.line) | {"use": used}
    if total := used.line.total:
        numbers = {"used": used.total_used, "most": total.max, "left": used.total_left}
        facts["total"] = {"label": used.line.label(total.field)} | {key: f"{each:f}" for key, each in numbers.items()}
    return facts


def usage_facts(usage: Usage) -> dict[str, Any]:
    period = usage.allowance.period
    return {
        "state": usage.state,
        "state_label": _STATES.get(usage.state, ""),
        "lines": list(map(_with_use, usage.lines)),
        "each": "" if period == "row" else _EACH[period],
        "present": _PRESENT.get(period, ""),
    }


def summary(usage: Usage) -> str:
    """What an allowance allows and has left, for whoever is about to choose it."""
    period = usage.allowance.period
    sentences = [line_in_words(each.line, period) for each in usage.lines]
    if period != "run":
        left = sum(each.left for each in usage.lines if each.total_left != 0)
        sentences.append(f"{left or 'None'} left {_PRESENT.get(period, '')}".strip() + ".")
    return " ".join(sentences)
