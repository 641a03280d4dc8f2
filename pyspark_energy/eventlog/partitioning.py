"""Signs in a plan that its answer depends on how rows are partitioned, or on their order."""

from __future__ import annotations

import re

from pyspark_energy.eventlog.events import PlanInfo

FUNCTIONS = (
    *("rand", "randn", "random", "randstr", "uniform", "shuffle", "reflect", "java_method"),
    *("monotonically_increasing_id", "spark_partition_id"),
    *("first", "last", "first_value", "last_value", "any_value", "max_by", "min_by", "mode"),
    *("collect_list", "collect_set", "array_agg", "listagg", "string_agg"),
    *("approx_percentile", "percentile_approx", "approx_top_k", "histogram_numeric"),
    *("row_number", "lag", "lead", "ntile", "nth_value"),
)
"""Those that are seeded for each partition, or that see the order in which rows arrive."""

CALLS_PYTHON = "a Python UDF could keep state from row to row"
"""The reason given only where there is no other, as it falls away if every UDF is compiled."""

_CALL = re.compile(
    rf"\b(?:partial_|merge_)?({'|'.join(FUNCTIONS)}|UDF|\w*(?:sketch|pivotfirst)\w*)\("
    r"|\b(RowFrame), (?!unboundedpreceding\$?\(\), unboundedfollowing)",
    re.IGNORECASE,
)
_NODES = {
    "it samples rows": r"Sample",
    "Python code sees its rows in batches or in order": r"EvalPythonUDTF|InPandas|InArrow"
    r"|AggregatePython|WindowPython",
    "a function is given its partitions": r"MapPartitions|MapElements|MapGroups|CoGroup"
    r"|DeserializeToObject|ScriptTransformation|AttachDistributedSequence",
    "it is a stream": r"MicroBatch|StateStore|Streaming|WithState|EventTimeWatermark",
}
_NODE_REASONS = [(re.compile(pattern), reason) for reason, pattern in _NODES.items()]
_LIMIT = re.compile(r"CollectLimit|CollectTail|GlobalLimit")
_KEEPS_ORDER = re.compile(r"Project|Filter|WholeStageCodegen|InputAdapter|\w*Limit|Adaptive")
_ONE_ROW = re.compile(r"\w*Aggregate\(keys?=\[\]")
_SORTED = re.compile(r"Sort \[.*\], true|TakeOrdered")


def dependence(plan: PlanInfo, description: str = "") -> str | None:
    """Why partition counts could change the answer, if they could.

    A node's own line leaves out all but 25 columns, and the query's `description` has the rest.
    """
    waiting, is_cut, python = [plan], False, None
    while waiting:
        node = waiting.pop()
        waiting += node.children
        line = node.simple_string
        if reason := _call_in(line) if "Scan" not in node.node_name else None:
            return reason
        for pattern, reason in _NODE_REASONS:
            if pattern.search(node.node_name.partition(" ")[0]):
                return reason
        if _LIMIT.search(node.node_name) and not _has_fixed_order(node):
            return "it takes the first rows of a result that is not sorted"
        is_cut = is_cut or " more field" in line
        python = CALLS_PYTHON if "EvalPython" in node.node_name else python
    return (_call_in(description) if is_cut else None) or python


def _call_in(text: str) -> str | None:
    if not (call := _CALL.search(text)):
        return None
    return f"it uses {call[1].lower()}()" if call[1] else "a window counts rows in their order"


def _has_fixed_order(node: PlanInfo) -> bool:
    while len(node.children) == 1 and (
        _KEEPS_ORDER.match(node.node_name) or "SinglePartition" in node.simple_string
    ):
        node = node.children[0]
    return bool(_ONE_ROW.match(node.simple_string) or _SORTED.match(node.simple_string))
