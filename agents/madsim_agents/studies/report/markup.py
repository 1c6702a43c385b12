"""A report's blocks, as HTML and as Markdown. All text in them is plain."""

import base64
import re
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import NamedTuple

from madsim.runs.folder import written_whole

FIGURES, LONGEST_OPEN = "figures", 30


class Heading(NamedTuple):
    text: str
    level: int = 2


class Paragraph(NamedTuple):
    text: str
    alarm: bool = False


class Table(NamedTuple):
    headers: list[str]
    rows: list[list[str]]
    folded: str = ""
    """The title under which a long one is folded away."""


class Command(str):
    """A table's cell that is to be copied whole."""


class Picture(NamedTuple):
    name: str
    caption: str
    svg: bytes
    pdf: bytes


Block = Heading | Paragraph | Table | Picture


def table_of(headers: list[str], rows: list[list[str]], title: str) -> Table:
    """Folded under its title if it is long."""
    return Table(headers, rows, title * (len(rows) > LONGEST_OPEN))


def write_pages(title: str, blocks: Sequence[Block], out: Path) -> None:
    template = Template((files(__package__) / "page.html").read_text("utf-8"))
    page = template.substitute(title=escape(title), body="\n".join(map(_html, blocks)))
    markdown = "\n\n".join(map(_markdown, blocks)) + "\n"
    written = {"report.md": markdown.encode(errors="replace")}
    for picture in (block for block in blocks if isinstance(block, Picture)):
        written[f"{FIGURES}/{picture.name}.svg"] = picture.svg
        written[f"{FIGURES}/{picture.name}.pdf"] = picture.pdf
    for stale in (out / FIGURES).glob("[0-9][0-9]-*"):
        if stale.suffix in (".svg", ".pdf"):
            stale.unlink()
    for name, content in (written | {"report.html": page.encode(errors="replace")}).items():
        with written_whole(out / name) as draft:
            draft.write_bytes(content)


def _html(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f"<h{level}>{escape(text)}</h{level}>"
        case Paragraph(text, alarm):
            return f"<p{' role=alert' * alarm}>{escape(text)}</p>"
        case Picture(_, caption, svg, _):
            source = f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"
            image = f'<img src="{source}" alt="{escape(caption)}">'
            return f"<figure>{image}<figcaption>{escape(caption)}</figcaption></figure>"
    head = "".join(f"<th>{escape(h).replace('.', '.<wbr>')}</th>" for h in block.headers)
    rows = "\n".join(f"<tr>{''.join(map(_html_cell, row))}</tr>" for row in block.rows)
    table = f"<div><table><thead><tr>{head}</tr></thead><tbody>{rows}</tbody></table></div>"
    folded = f"<details><summary>{escape(block.folded)}</summary>{table}</details>"
    return folded if block.folded else table


def _html_cell(text: str) -> str:
    inner = f"<code>{escape(text)}</code>" if isinstance(text, Command) else escape(text)
    return f"<td>{inner}</td>"


def _markdown(block: Block) -> str:
    match block:
        case Heading(text, level):
            return f"{'#' * level} {plain(text)}"
        case Paragraph(text, alarm):
            return f"**{plain(text)}**" if alarm else plain(text)
        case Picture(name, caption, _, _):
            return f"![]({FIGURES}/{name}.svg)\n\n{plain(caption)}"
    lines = [f"| {' | '.join(map(plain, row))} |" for row in (block.headers, *block.rows)]
    lines.insert(1, "|---" * len(block.headers) + "|")
    return "\n".join([f"{plain(block.folded)}\n"] * bool(block.folded) + lines)


def plain(text: str) -> str:
    """As Markdown. An underscore within a word marks nothing."""
    return re.sub(r"[\\`*\[\]<>|#&~$]|(?<!\w)_|_(?!\w)", r"\\\g<0>", " ".join(text.split()))
