"""Writes this folder's arrow-*.parquet and pandas-*.parquet. It needs pyarrow and pandas."""

import datetime as dt
import uuid
from decimal import Decimal
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

HERE = Path(__file__).parent
NOON = dt.datetime.fromisoformat("2020-01-02 12:04")


def types() -> pa.Table:
    nanos = 1_700_000_000_123_456_789
    return pa.table(
        {
            "boolean": [True, None, False],
            "int8": pa.array([-1, None, 2], pa.int8()),
            "uint32": pa.array([2**32 - 1, None, 2], pa.uint32()),
            "uint64": pa.array([2**64 - 1, None, 2], pa.uint64()),
            "float16": pa.array([0.1, None, -6e-8], pa.float32()).cast(pa.float16()),
            "float": pa.array([0.1, float("nan"), float("inf")], pa.float32()),
            "decimal": pa.array([Decimal("1.50"), None, Decimal(-2)], pa.decimal128(9, 2)),
            "decimal38": pa.array([Decimal("12345678901234567890.5"), None, Decimal(-20)], pa.decimal128(38, 18)),
            "decimal50": pa.array([Decimal("0.5"), None, Decimal("-2.1")], pa.decimal256(50, 2)),
            "date": pa.array([0, -800_000, 2**31 - 1], pa.date32()),
            "time_ms": pa.array([0, None, 45_296_120], pa.time32("ms")),
            "time_ns": pa.array([1, None, 86_400 * 10**9], pa.time64("ns")),
            "clock_ms": pa.array([0, None, -1500], pa.timestamp("ms")),
            "clock_ns": pa.array([0, None, nanos], pa.timestamp("ns")),
            "instant_ms": pa.array([0, None, 1], pa.timestamp("ms", "UTC")),
            "instant_us": pa.array([0, None, 1], pa.timestamp("us", "Europe/Paris")),
            "instant_ns": pa.array([0, None, 1], pa.timestamp("ns", "UTC")),
            "duration_ms": pa.array([1500, None, -3], pa.duration("ms")),
            "duration_ns": pa.array([1500 * 10**6, None, -3 * 10**6], pa.duration("ns")),
            "uuid": pa.array([uuid.UUID(int=2**127 + 9).bytes, None, None], pa.uuid()),
            "json": pa.array(['{"a": 1}', None, "3"], pa.json_()),
            "nothing": pa.nulls(3),
            "bytes": ["é".encode(), b"\xff\x00", b"\x01"],
            "map": pa.array([[("b", 1), ("a", None)], [], None], pa.map_(pa.string(), pa.int32())),
            "ids": [[1, 2], [2**60 + 1], [3, None]],
            "floats": pa.array([[0.1, 2], [], None], pa.list_(pa.float32())),
            "prices": pa.array([[Decimal("1.10")], [], None], pa.list_(pa.decimal128(9, 2))),
            "pixels": pa.array([[[1], [255]], [[]], [None]], pa.list_(pa.list_(pa.uint8()))),
            "words": [["a b", "c"], [], [None]],
            "clocks": [[NOON, NOON.replace(microsecond=600)], [], None],
            "orders": [[{"a": 1, "b": "x"}, None], [], None],
            "user": [{"age": 1, "home": {"town": "x y", "since": NOON}}, {"age": None}, None],
        }
    )


def pages() -> pa.Table:
    rows = range(300)
    return pa.table(
        {
            "small": pa.array([None if i % 7 == 0 else (-1) ** i * i**3 for i in rows], pa.int32()),
            "large": [(i * 0x9E3779B97F4A7C15) % 2**64 - 2**63 for i in rows],
            "real": pa.array([None if i < 100 else i / 4 for i in rows], pa.float32()),
            "flag": [None if i % 5 == 0 else i % 3 == 0 for i in rows],
            "word": [None if i % 11 == 0 else f"word{i // 2}" for i in rows],
            "note": ["é" * (i % 4) for i in rows],
            "list": [None if i % 9 == 0 else list(range(i % 5)) for i in rows],
        }
    )


def main() -> None:
    pq.write_table(types(), HERE / "arrow-types.parquet", write_statistics=False)
    small = {"data_page_size": 1, "write_batch_size": 70, "write_statistics": False, "store_schema": False}
    pq.write_table(pages(), HERE / "arrow-fallback.parquet", dictionary_pagesize_limit=400, compression="none", **small)
    pq.write_table(pages(), HERE / "arrow-checksums.parquet", write_page_checksum=True, row_group_size=200, **small)
    encodings = {
        "small": "DELTA_BINARY_PACKED",
        "large": "DELTA_BINARY_PACKED",
        "real": "BYTE_STREAM_SPLIT",
        "flag": "RLE",
        "word": "DELTA_BYTE_ARRAY",
        "note": "DELTA_LENGTH_BYTE_ARRAY",
    }
    pq.write_table(
        pages(),
        HERE / "arrow-v2.parquet",
        data_page_version="2.0",
        use_dictionary=False,
        column_encoding=encodings,
        compression={name: "zstd" if name in ("real", "list") else "none" for name in pages().column_names},
        **small,
    )
    frame = pd.DataFrame({"day": [NOON, NOON], "x": [0.5, 1.5], "plan": pd.Categorical(["b", "b"], ["a", "b"])})
    frame.set_index(["day", pd.Index([7, 3])]).to_parquet(HERE / "pandas-index.parquet")


if __name__ == "__main__":
    main()
