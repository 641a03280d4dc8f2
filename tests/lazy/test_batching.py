import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from pyspark_energy.lazy.batching import RowRange, rebatch
from pyspark_energy.lazy.iterator_udf import in_input_sizes


def text_batch(values):
    return pa.record_batch([pa.array(values, pa.string())], ["value"])


def sizes(batches, least, most, max_bytes=1 << 30):
    return [one.num_rows for one in rebatch(batches, lambda: RowRange(least, most), max_bytes)]


@given(
    st.lists(st.lists(st.none() | st.text(max_size=40), max_size=20), max_size=10),
    st.integers(1, 30),
    st.integers(0, 30),
    st.integers(1, 400),
)
def test_keeps_every_row_in_order_within_both_limits(pieces, least, extra, max_bytes):
    limits = RowRange(least, least + extra)
    buffers = list(rebatch(map(text_batch, pieces), lambda: limits, max_bytes))
    assert [v for buffer in buffers for v in buffer["value"].to_pylist()] == sum(pieces, [])
    for buffer in buffers:
        assert 1 <= buffer.num_rows <= limits.most
        validity = -(-buffer.num_rows // 8)  # Joining gives a bitmap to pieces that had none.
        assert buffer.nbytes <= max_bytes + validity or buffer.num_rows == 1


@given(st.lists(st.lists(st.text(max_size=2), max_size=9), max_size=8), st.integers(1, 30))
def test_results_go_back_to_spark_cut_as_the_input_was(pieces, rows):
    def transform(batches):
        return (one["value"] for one in rebatch(batches, lambda: RowRange(rows, rows), 1 << 20))

    results = in_input_sizes(transform, map(text_batch, pieces))
    assert [result.to_pylist() for result in results] == pieces


def test_merges_splits_and_flushes_the_rest():
    assert sizes([text_batch(["a"] * n) for n in (3, 0, 3, 25, 1)], 10, 10) == [10, 10, 10, 2]


def test_byte_limit_cuts_a_buffer_short():
    numbers = pa.record_batch([pa.array(range(6))], ["n"])
    assert sizes([numbers] * 4, 100, 100, max_bytes=80) == [10, 10, 4]


def test_a_batch_in_range_is_not_copied():
    batch = pa.record_batch([pa.array(range(50))], ["n"])
    (buffer,) = rebatch([batch], lambda: RowRange(10, 100), 1 << 20)
    assert buffer["n"].buffers()[1].address == batch["n"].buffers()[1].address


def test_reads_no_further_than_it_must():
    source = iter([text_batch(["a"] * 4)] * 10)
    next(rebatch(source, lambda: RowRange(8, 8), 1 << 20))
    assert len(list(source)) == 8


def test_a_change_of_type_ends_a_buffer():
    batches = [pa.record_batch([pa.array(values)], ["n"]) for values in ([1], [2], [2.5])]
    assert sizes(batches, 10, 10) == [2, 1]
