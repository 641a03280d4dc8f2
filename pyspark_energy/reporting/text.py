"""The report as plain tables for a terminal."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rich.cells import cell_len, set_cell_size

from pyspark_energy.accounting.records import Application, Report
from pyspark_energy.reporting import caps, outline
from pyspark_energy.reporting.outline import Listing
from pyspark_energy.reporting.wording import bare_range, money, one_line, percent

TOP_ROWS = 10
_GAP = "  "


@dataclass(frozen=True)
class _Column:
    heading: str
    cells: Sequence[str]
    right: bool = False
    shrinks: bool = False
    keeps_end: bool = False
    optional: bool = False
    """Dropped when names would otherwise be cut short."""

    @property
    def width(self) -> int:
        return max(map(cell_len, (self.heading, *self.cells)))

    def fit(self, cell: str, width: int) -> str:
        if cell_len(cell) > width:
            if self.keeps_end:
                return "…" + set_cell_size(cell[::-1], width - 1)[::-1]
            return set_cell_size(cell, width - 1) + "…"
        padding = " " * (width - cell_len(cell))
        return padding + cell if self.right else cell + padding


def _without_domain(hosts: list[str]) -> list[str]:
    """A machine that has several names lists them with commas."""
    short = [re.sub(r"(^|, )([A-Za-z][^.,]*)\.[^,]*", r"\1\2", host) for host in hosts]
    return short if len(set(short)) == len(set(hosts)) else hosts


def _columns(report: Report, table: Listing) -> Iterator[_Column]:
    lines, unit, total = table.lines, table.unit, table.total
    figures = [line.row.figure for line in lines]
    if table.across_applications:
        yield _Column("Application", [line.application for line in lines], shrinks=True)
    if table.key_heading:
        # Application ids differ at the end.
        yield _Column(table.key_heading, [x.key for x in lines], shrinks=True, keeps_end=True)
    names, hosts = [line.name for line in lines], table.level in ("host", "executor")
    if hosts:
        names = _without_domain(names)
    yield _Column(table.name_heading, names, shrinks=True, keeps_end=hosts)
    if table.level in ("job", "stage", "executor"):
        tasks = [f"{line.row.detail('task_ends'):,}" for line in lines]
        yield _Column("Tasks", tasks, right=True, optional=True)
    if lines[0].row.detail("idle_j") is not None:
        idle = [percent(line.row.detail("idle_j"), line.row.figure.joules) for line in lines]
        yield _Column("Idle", idle, right=True, optional=True)
    yield _Column(unit.name, [unit.bare(figure.joules) for figure in figures], right=True)
    shares = [percent(figure.joules, total.total_j) for figure in figures]
    yield _Column("Share", shares, right=True, optional=True)
    if table.most_cost is not None:
        costs = [money(figure.cost, table.most_cost) for figure in figures]
        yield _Column(one_line(report.currency or "Cost", 8), costs, right=True)
    if mass := table.mass:
        grams = ["-" if figure.co2e_g is None else mass.bare(figure.co2e_g) for figure in figures]
        yield _Column(f"{mass.name} CO2e", grams, right=True)
    ranges = any(figure.high_j > figure.low_j for figure in figures)
    sources = [f"{line.source} {bare_range(line.row.figure, unit)}".rstrip() for line in lines]
    yield _Column("Source, 80% range" if ranges else "Source", sources)


def _table(report: Report, table: Listing, width: int) -> Iterator[str]:
    columns = list(_columns(report, table))

    def needed(text_width: int) -> int:
        widths = (min(c.width, text_width) if c.shrinks else c.width for c in columns)
        return sum(widths) + len(_GAP) * len(columns)

    for column in [column for column in columns if column.optional]:
        if needed(18) > width:
            columns.remove(column)
    fitting = (limit for limit in range(width, 0, -1) if needed(limit) <= width)
    limit = max(next(fitting, 0), 6)
    widths = [min(column.width, limit) if column.shrinks else column.width for column in columns]

    yield table.title
    for cells in zip(*((column.heading, *column.cells) for column in columns), strict=True):
        fitted = (c.fit(cell, w) for c, cell, w in zip(columns, cells, widths, strict=True))
        yield (_GAP + _GAP.join(fitted)).rstrip()
    if table.rest:
        yield _GAP + table.rest


def _wrap(text: str, width: int, first: str = "", at: str = " ") -> list[str]:
    """Wrap only `at` a separator, so that a path or a flag can be copied whole."""
    head, *words = text.split(at)
    lines = [first + head] if text else []
    for word in words:
        if cell_len(lines[-1] + at + word) + len(at.strip()) <= width:
            lines[-1] += at + word
        else:
            lines[-1] += at.strip()
            lines.append(" " * len(first) + word)
    return lines


def _summary(report: Report, app: Application | None, width: int) -> Iterator[str]:
    name, particulars = outline.title(report, app)
    yield from _wrap(name, width)
    yield from _wrap(particulars, width, at=", ")
    yield ""
    kwh = outline.in_kwh(report.energy)
    for line in outline.headlines(report, report.energy):
        value = f"{line.value} ({kwh})" if line.name == "Energy" and kwh else line.value
        yield from _wrap(f"{value}: {line.note}", width, f"{_GAP}{line.name:<8}")
    yield from _wrap(outline.covers(report.energy), width, f"{_GAP}{'Covers':<8}")


def _advice(report: Report, app: Application | None, top: int, width: int) -> Iterator[str]:
    tips, more = outline.tips(report, app, top)
    if tips:
        yield "Advice"
    for rank, tip in enumerate(tips, 1):
        first = f"{_GAP}{rank}. "
        indent = " " * len(first)
        yield from _wrap(tip.title if app else f"{tip.title}: {tip.application}", width, first)
        for text in (f"Saves about {tip.saving}: {tip.note}.", tip.evidence, tip.fix):
            yield from _wrap(text, width, indent)
        yield from (f"{indent}{_GAP}--conf {setting}" for setting in tip.settings)
    if more:
        yield f"{_GAP}and {more:,} more"


def _notes(title: str, notes: Sequence[str], top: int, width: int) -> Iterator[str]:
    if notes:
        yield title
    for note in notes[:top]:
        yield from _wrap(note, width, f"{_GAP}- ")
    if notes[top:]:
        yield f"{_GAP}and {len(notes) - top:,} more; --top or --format json shows them"


def render_text(report: Report, by: Sequence[str], top: int | None, width: int) -> str:
    rows = top or TOP_ROWS
    app = outline.sole_application(report)
    sections = [list(_summary(report, app, width))]
    for level in by or (outline.APPLICATION_LEVELS if app else outline.FLEET_LEVELS):
        if level == "advice":
            continue
        table = outline.listing(report, app, level, rows)
        lone_host = app and level == "host" and len(app.hosts) == 1
        if table.lines and (by or (outline.worth_showing(table) and not lone_host)):
            sections.append(list(_table(report, table, width)))
        elif by:
            sections.append([f"{table.title}: none"])
    if not by:
        sections.append(list(caps.text_section(app, rows, width)))
    if not by or "advice" in by:
        sections.append(list(_advice(report, app, top or TOP_ROWS // 2, width)))
    sections.append(list(_notes("Warnings", outline.warnings(report), max(rows, 20), width)))
    assumed = [f"{text} {replace}" for text, replace in outline.assumptions(report)]
    sections.append(list(_notes("Assumptions", assumed, max(rows, 12), width)))
    sections.append(_wrap(outline.missing_rates(report), width))
    return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"
