"""Writes the example's Parquet files from Debian's dataset-fashion-mnist."""

import gzip
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

SOURCE = Path("/usr/share/datasets/fashion-mnist")
PIXELS = 28 * 28


def first_bytes(name: str, header: int, count: int) -> np.ndarray:
    with gzip.open(SOURCE / f"{name}-ubyte.gz") as file:
        return np.frombuffer(file.read(header + count), np.uint8, offset=header)


def write(split: str, rows: int, name: str) -> None:
    offsets = pa.array(np.arange(rows + 1) * PIXELS, pa.int32())
    images = pa.ListArray.from_arrays(offsets, first_bytes(f"{split}-images-idx3", 16, rows * PIXELS))
    labels = first_bytes(f"{split}-labels-idx1", 8, rows).astype(np.int64)
    table = pa.table({"image": images, "label": labels})
    pq.write_table(table, Path(__file__).with_name(name), compression="zstd", compression_level=19)


if __name__ == "__main__":
    write("train", 6000, "fashion-mnist-train.parquet")
    write("t10k", 1000, "fashion-mnist-test.parquet")
