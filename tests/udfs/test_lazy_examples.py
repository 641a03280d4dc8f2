"""The examples of `lazy_udf` and `black_scholes` in udfs/."""

import runpy
from pathlib import Path

from pytest import approx

EXAMPLES = Path(__file__).resolve().parents[2] / "udfs"


def test_own_function(spark):
    example = runpy.run_path(str(EXAMPLES / "own_function.py"))
    assert example["lengths"](example["flights"](spark)).collect() == [
        ("LHR-JFK", approx(5540, abs=5)),
        ("SIN-SYD", approx(6294, abs=5)),
        (None, None),
    ]


def test_option_book(spark):
    example = runpy.run_path(str(EXAMPLES / "option_book.py"))
    book = example["positions"](spark)
    values = example["value_by_desk"](book).collect()
    assert values[0] == ("north", approx(100 * 4.759422 - 50 * 0.808599))
    assert example["value_by_desk_in_sql"](spark, book).collect() == values
