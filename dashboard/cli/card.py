"""A card and Markdown, as text for the terminal."""

import json
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from agentcore.security.gate.cards import Question
from dashboard.presenters import diffs, missed_limits
from dashboard.presenters.tallies import tally_line

_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("strikethrough")


def _one_line(text: str) -> str:
    """Join the lines, so that a value cannot pass for a further line of the card."""
    return " ⏎ ".join(text.splitlines())


def card_lines(card: dict[str, Any]) -> list[str]:
    action = card["action"]
    lines = [f"Approval needed: {action['title'] or action['summary']}", f"  {card['reason']}"]
    if card.get("outside"):
        question = Question.model_validate(card)
        lines[1:] = [f"  {missed_limits.plain_reason(question)}", f"  {missed_limits.missed_limit(question)}"]
    if repeat := card["repeats"]:
        lines.append(f"  This task has sent the same before, in step {repeat['step']}. {repeat['fate']}")
    lines += [f"    {each['label']}: {diffs.in_one_line(each['before'], each['after'])}" for each in card["changes"]]
    lines += [f"    File: {each['name']}, {each['size']:,} bytes, {each['type']}" for each in card["uploads"]]
    lines += [f"    {line}" for line in action["text"].splitlines()]
    lines += [f"  {each['method']} {each['url']}" for each in card["requests"]] or [f"  On {action['page_url']}"]
    if not card["changes"]:
        lines += request_lines(card)
    if card.get("required", 1) > 1:
        lines.append(f"  {tally_line(card)}")
    return list(map(_one_line, lines))


def request_lines(card: dict[str, Any]) -> list[str]:
    lines = []
    for request in card["requests"]:
        if request["document"] is not None:
            lines += json.dumps(request["document"], indent=2, ensure_ascii=False).split("\n")
        else:
            lines += [f"{each['name']}: {json.dumps(each['value'], ensure_ascii=False)}" for each in request["fields"]]
    return [f"    {_one_line(line)}" for line in lines]


def _plain(node: SyntaxTreeNode) -> str:
    inner = [_plain(child) for child in node.children]
    match node.type:
        case "root" | "blockquote" | "list_item":
            return ("\n" if node.type == "list_item" else "\n\n").join(inner)
        case "bullet_list" | "ordered_list":
            marks = [f"{child.info}." if child.info else "•" for child in node.children]
            return "\n".join(f"{mark} {item}".replace("\n", "\n  ") for mark, item in zip(marks, inner, strict=True))
        case "link":
            text, address = "".join(inner), node.attrs["href"]
            return text if text == address else f"{text} ({address})"
        case "softbreak" | "hardbreak":
            return "\n"
    return "".join(inner) if node.children else node.content.rstrip("\n")


def plain_text(markdown: str) -> str:
    return _plain(SyntaxTreeNode(_MARKDOWN.parse(markdown)))
