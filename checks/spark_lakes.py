"""Has Spark and Delta write tables, and beside each a CSV file of the rows that Spark reads back: spark_lakes.py FOLDER

test_lakes.py runs it, with PySpark on the path and Delta's jars in FOLDER/jars.
"""

import csv
import random
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from pyspark.ml.linalg import Vector, Vectors
from pyspark.sql import DataFrame, Row, SparkSession

REGIONS = ["north", "a/b=c: 50%", "Zürich + co", None]
QUICK = {
    "ui.enabled": "false",
    "ui.showConsoleProgress": "false",
    "sql.shuffle.partitions": "1",
    "sql.codegen.wholeStage": "false",
    "sql.adaptive.enabled": "false",
    "databricks.delta.snapshotPartitions": "1",
}


def session(folder: Path) -> SparkSession:
    builder = SparkSession.builder.master("local[2]")
    settings = QUICK | {
        "driver.extraClassPath": f"{folder}/jars/*",
        "local.dir": str(folder),
        "sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    }
    for name, value in settings.items():
        builder = builder.config(f"spark.{name}", value)
    return builder.getOrCreate()


def sales(spark: SparkSession, first: int, count: int) -> DataFrame:
    """`n` numbers the rows."""
    draw = random.Random(first)
    rows = []
    for n in range(first, first + count):
        x, region = round(draw.gauss(0, 1), 3), draw.randrange(len(REGIONS))
        rows.append((n, x, draw.choice("abc"), round(x + region + draw.gauss(0, 0.1), 3), REGIONS[region], 2023 + n % 2))
    return spark.createDataFrame(rows, "n long, x double, plan string, y double, region string, _year int")


def cells(row: Row, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in row.asDict().items():
        if isinstance(value, Row):
            yield from cells(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value.toArray().tolist() if isinstance(value, Vector) else value


def write_twin(table: Path, read: DataFrame) -> None:
    """In the order of the files' names, which is Lockstep's."""
    rows = [dict(cells(row)) for row in read.select("*", "_metadata.file_path").collect()]
    rows.sort(key=lambda row: unquote(row["file_path"]))
    with table.with_suffix(".csv").open("w", encoding="utf-8") as file:
        twin = csv.DictWriter(file, list(rows[0])[:-1], extrasaction="ignore")
        twin.writeheader()
        twin.writerows(rows)


def write_folders(spark: SparkSession, folder: Path) -> None:
    rows = sales(spark, 0, 400).cache()
    for form, codec in ("parquet", "zstd"), ("csv", "bzip2"), ("json", "gzip"):
        table = folder / f"partitioned-{form}"
        rows.write.partitionBy("region", "_year").save(str(table), form, header=True, compression=codec)
        write_twin(table, spark.read.load(str(table), form, rows.schema, header=True))

    # JSON leaves out the keys of missing values, so only the last column keeps its place if it has any.
    whole = rows.select("n", "x", "plan", "y", "_year", "region")
    for form, codec in ("parquet", "snappy"), ("csv", "gzip"), ("json", "none"):
        table = folder / f"empty-parts-{form}"
        for part in whole.limit(0), whole, whole.limit(0):
            part.write.save(str(table), form, "append", header=True, compression=codec)
        write_twin(table, spark.read.load(str(table), form, whole.schema, header=True))

    table = folder / "merged"
    rows.where("n < 200").drop("region", "_year").write.parquet(str(table / "1"))
    rows.where("n >= 200").selectExpr("int(n)", "y", "plan", "x", "region").write.parquet(str(table / "2"))
    write_twin(table, spark.read.schema(rows.drop("_year").schema).parquet(str(table / "1"), str(table / "2")))

    table = folder / "nested"
    vectors = [
        Row(n=row.n, shop=Row(plan=row.plan, at=Row(x=row.x)), v=Vectors.sparse(3, {row.n % 3: row.x}), y=row.y)
        if row.n % 2
        else Row(n=row.n, shop=Row(plan=row.plan, at=Row(x=None)), v=Vectors.dense(row.x, 1, row.n % 5), y=row.y)
        for row in rows.collect()
    ]
    spark.createDataFrame(vectors).write.parquet(str(table))
    write_twin(table, spark.read.parquet(str(table)))

    table = folder / "streamed"
    stream = spark.readStream.schema(rows.schema).parquet(str(folder / "empty-parts-parquet")).writeStream
    stream.trigger(availableNow=True).start(str(table), "parquet", checkpointLocation=str(folder / "offsets")).awaitTermination()
    # What a batch leaves that fails before its commit.
    (table / "part-00000-failed.c000.snappy.parquet").write_bytes(max(map(Path.read_bytes, table.glob("part-*")), key=len))
    write_twin(table, spark.read.parquet(str(table)))


def write_deltas(spark: SparkSession, folder: Path) -> None:
    def change(table: Path, *statements: str) -> None:
        for statement in statements:
            spark.sql(statement.format(f"delta.`{table}`"))

    table = folder / "delta-rewritten"
    every_other = {"delta.checkpointInterval": "2"}
    sales(spark, 1000, 100).write.partitionBy("region").save(str(table), "delta", **every_other)
    sales(spark, 0, 300).write.save(str(table), "delta", "overwrite")
    change(table, "DELETE FROM {} WHERE plan = 'c' AND region = 'north'")
    sales(spark, 300, 100).selectExpr("*", "n % 7 AS added").write.save(str(table), "delta", "append", mergeSchema=True)
    for commit in 0, 1:  # as the log's retention does
        (table / f"_delta_log/{commit:020}.json").unlink()
    write_twin(table, spark.read.load(str(table), "delta"))

    table = folder / "delta-mapped"
    features = {"delta.enableDeletionVectors": "true", "delta.columnMapping.mode": "name", "delta.checkpointPolicy": "v2"}
    rows = sales(spark, 0, 500).selectExpr("n", "_year", "x", "struct(plan, n % 3 AS floor) AS shop", "y", "region")
    rows.write.partitionBy("_year").save(str(table), "delta", **features, **every_other)
    change(
        table,
        "DELETE FROM {} WHERE n % 5 = 0",
        "ALTER TABLE {} RENAME COLUMN shop TO `the store`",
        "ALTER TABLE {} DROP COLUMN region",
        "ALTER TABLE {} RENAME COLUMN _year TO year",
        "UPDATE {} SET x = -x WHERE n % 7 = 0",
    )
    write_twin(table, spark.read.load(str(table), "delta"))


if __name__ == "__main__":
    out = Path(sys.argv[1])
    with session(out) as started:
        write_folders(started, out)
        write_deltas(started, out)
