"""Writes this folder's spark-*.parquet. It needs PySpark 4.1."""

import shutil
import tempfile
from pathlib import Path

from pyspark.ml.linalg import Vectors
from pyspark.sql import DataFrame, SparkSession


def write(table: DataFrame, name: str, codec: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        table.coalesce(1).write.parquet(folder, mode="overwrite", compression=codec)
        shutil.copy(next(Path(folder).glob("*.parquet")), Path(__file__).parent / f"spark-{name}.parquet")


def main() -> None:
    spark = SparkSession.builder.master("local[1]").config("spark.driver.host", "127.0.0.1").getOrCreate()
    vectors = [Vectors.dense([1, 0, 2.5]), Vectors.sparse(3, [1], [4]), None, Vectors.sparse(3, [], [])]
    texts = ['{"z": 1, "a": ["x", 2.5, null], "n": {"t": true}}', '{"z": "text", "rare": 1e30}', "7", "null"]
    rows = [(vector, list(range(i)), texts[i]) for i, vector in enumerate(vectors)]
    table = spark.createDataFrame(rows, ["features", "ids", "json"]).selectExpr(
        "features",
        "ids",
        "map('k', size(ids)) tags",
        "array(array(size(ids)), array(7, 8)) nested",
        "array(struct(size(ids) n)) items",
        "parse_json(json) loose",
        "parse_json(if(size(ids) < 2, json, '{}')) shredded",
    )
    write(table, "lz4", "lz4")
    spark.conf.set("spark.sql.parquet.writeLegacyFormat", "true")
    spark.conf.set("spark.sql.variant.writeShredding.enabled", "false")
    write(table, "legacy", "gzip")


if __name__ == "__main__":
    main()
