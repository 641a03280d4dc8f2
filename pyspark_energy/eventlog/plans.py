"""Join queries' plans to the stages that ran them, by the ids of their operators' metrics."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from pyspark_energy.eventlog.events import Accumulable, PlanInfo
from pyspark_energy.eventlog.operators import Operator, describe, first_list, kind_of, line_of
from pyspark_energy.eventlog.partitioning import CALLS_PYTHON, dependence

_SHUFFLE_READ = re.compile(r"read|fetch|remote|local|merged")
# The optimiser adds these for the operators above, so they differ between users of one subplan.
_INFERRED = ("isnotnull", "might_contain", "dynamicpruning")
_KEEPS_ROWS = ("shuffle", "broadcast", "sort")
_MAX_OPEN_QUERIES = 1000


class Plans:
    def __init__(self) -> None:
        self._metrics: dict[int, tuple[Operator, str, float]] = {}
        self._ids_of_query: dict[int, set[int]] = {}
        self._order = itertools.count()
        self.dependence: str | None = None

    def add(self, query: int, plan: Any, description: str | None = None) -> list[Operator]:
        """The top operators of a query's first or latest plan. None if it can't be understood."""
        ids = self._ids_of_query.setdefault(query, set())
        if len(self._ids_of_query) > _MAX_OPEN_QUERIES:
            self.end(next(iter(self._ids_of_query)))
        try:
            top = msgspec.convert(plan, PlanInfo)
            # Only a first plan has a description, and adapting it adds no work.
            if description is not None and self.dependence in (None, CALLS_PYTHON):
                self.dependence = dependence(top, description) or self.dependence
            return self._operators(top, ids)[0]
        except (ValueError, RecursionError):
            self.dependence = "one of its plans can't be read"
            return []

    def end(self, query: int) -> None:
        for id in self._ids_of_query.pop(query, ()):
            self._metrics.pop(id, None)

    def _operators(self, node: PlanInfo, ids: set[int]) -> tuple[list[Operator], frozenset[int]]:
        """`ids` gathers the metrics to forget with the query, which a cached plan's outlive."""
        kind = kind_of(node.node_name)
        below = [self._operators(n, set() if kind == "cache" else ids) for n in node.children]
        children = [operator for operators, _ in below for operator in operators]
        computed = below[0][1] if len(below) == 1 else frozenset().union(*(c for _, c in below))
        # A sum of sums prints as the sums do, and differs from them in its input.
        source = [child.signature for child in children] if kind == "aggregate" else []
        if expressions := _expressions(kind, node):
            computed |= {hash((expression, *source)) for expression in expressions}
        if kind is None:
            return children, computed
        known = self._metrics.get(node.metrics[0].accumulator_id) if node.metrics else None
        operator = known[0] if known else describe(kind, node)
        operator.children, operator.order = tuple(children), next(self._order)
        if not known:
            operator.computed, operator.signature = computed, _signature(operator, node)
            for metric in node.metrics:
                scale = 1e-6 if metric.metric_type == "nsTiming" else 1.0
                self._metrics[metric.accumulator_id] = operator, metric.name, scale
                ids.add(metric.accumulator_id)
        return [operator], computed

    def update(self, id: int, value: Any) -> tuple[Operator, str] | None:
        if id not in self._metrics:
            return None
        operator, name, scale = self._metrics[id]
        operator.metrics[name] = amount(value) * scale
        return operator, name

    def ran(self, stage: int, accumulables: Iterable[Accumulable]) -> tuple[Operator, ...]:
        """The operators whose metrics a stage updated, from its sources up."""
        found = set()
        for operator, name in filter(None, (self.update(a.id, a.value) for a in accumulables)):
            reads = operator.kind == "shuffle" and _SHUFFLE_READ.search(name)
            stages = operator.readers if reads else operator.stages
            if stage not in stages[-1:]:
                stages.append(stage)
            if not reads:
                found.add(operator)
        return tuple(sorted(found, key=lambda operator: operator.order))


def amount(value: Any) -> float:
    """Spark logs a metric as a number or as its digits, and -1 where it has none."""
    return float(value) if re.fullmatch("[0-9]{1,19}", str(value)) else 0.0


def subplan(operators: Iterable[Operator], into_caches: bool = False) -> Iterator[Operator]:
    """The operators and all below them, once each."""
    seen, waiting = set(), list(operators)[::-1]
    while waiting:
        if (operator := waiting.pop()) not in seen:
            seen.add(operator)
            yield operator
            if into_caches or operator.kind != "cache":
                waiting += operator.children[::-1]


def _expressions(kind: str | None, node: PlanInfo) -> list[str]:
    if kind == "aggregate":
        return first_list(line_of(node).partition("functions=")[2])
    if kind in ("UDF", "window"):
        return first_list(line_of(node))
    if node.node_name.endswith("Project") and " AS " in node.simple_string:
        return [item for item in first_list(line_of(node)) if " AS " in item]
    return []


def _signature(operator: Operator, node: PlanInfo) -> int:
    below = tuple(sorted(child.signature for child in operator.children))
    own: object = operator.subjects
    if operator.kind == "scan":
        own = (
            node.metadata.get("Location") or own or node.node_name,
            _terms(line_of(node).partition("PartitionFilters: ")[2].partition("]")[0]),
        )
    elif operator.kind == "filter":
        own = _terms(line_of(node).partition(" ")[2])
    elif operator.kind in ("aggregate", "join"):
        own = operator.variant, *first_list(line_of(node))
    elif operator.kind in ("rows", "sample", "explode"):
        own = line_of(node).partition(", [")[0]
    if len(below) == 1 and (operator.kind in _KEEPS_ROWS or own == frozenset()):
        return below[0]
    return hash((operator.kind, own, below))


def _terms(condition: str) -> frozenset[str]:
    terms = (term.strip("[() ") for term in re.split(" AND |, ", condition))
    return frozenset(term for term in terms if term and not term.startswith(_INFERRED))
