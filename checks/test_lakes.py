"""Tables as Spark, Delta Lake and pyarrow write them give the model and the predictions of one flat file of their rows."""

import csv
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
from pyarrow.csv import write_csv
from running import LOCKSTEP, ROOT, JobTest
from submitting import QUICK_JVM, spark_shell_home

JOB = {"data": {"train": "", "label": "y"}, "model": {"hidden": [8]}, "train": {"epochs": 1, "batch_size": 64}}


def rows_of(file):
    with file.open(encoding="utf-8") as lines:
        return list(csv.DictReader(lines))


class TwinTest(JobTest):
    def trained_on(self, table):
        job = self.folder / "job.json"
        job.write_text(json.dumps(JOB | {"data": JOB["data"] | {"train": str(table)}}))
        out = self.folder / f"run-{table.name}"
        return out, self.train(job=job, out=out).finish()

    def assert_like_its_twin(self, table):
        """Returns what training printed."""
        twin = table.with_suffix(".csv")
        (run, output), (oracle, _) = self.trained_on(table), self.trained_on(twin)
        columns = [json.loads((each / "model.json").read_text())["columns"] for each in (run, oracle)]
        self.assertEqual(*columns)
        self.assertEqual((run / "model.safetensors").read_bytes(), (oracle / "model.safetensors").read_bytes())

        rows = rows_of(twin)
        kept = [name for name in rows[0] if name in ("n", "region", "_year", "year", "added")]
        self.start(LOCKSTEP, "predict", oracle, table, "--out", "scores.csv", "--keep", ",".join(kept)).finish()
        self.assertEqual(
            *([[row[name] for name in kept] for row in each] for each in (rows_of(self.folder / "scores.csv"), rows))
        )
        return output


class SparkLakeTest(TwinTest):
    @classmethod
    def setUpClass(cls):
        cls.lake = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        copy = "org.apache.maven.plugins:maven-dependency-plugin:3.11.0:copy-dependencies"
        jars = ["-DincludeGroupIds=io.delta", f"-DoutputDirectory={cls.lake}/jars"]
        subprocess.run(["mvn", "-B", "-q", "-f", ROOT / "checks/delta.xml", *jars, copy], check=True, timeout=600)
        home = spark_shell_home()
        env = {
            "LC_ALL": "C.UTF-8",
            "PYSPARK_PYTHON": sys.executable,
            "PYTHONPATH": os.pathsep.join(map(str, [home.parent, *home.glob("python/lib/py4j-*.zip")])),
            "SPARK_HOME": str(home),
            "SPARK_LOCAL_IP": "127.0.0.1",
            "SPARK_SUBMIT_OPTS": QUICK_JVM,
        }
        writer = [sys.executable, ROOT / "checks/spark_lakes.py", cls.lake]
        subprocess.run(writer, cwd=cls.lake, env=os.environ | env, check=True, timeout=600)

    def test_partition_folders_are_columns(self):
        for form in "parquet", "csv", "json":
            with self.subTest(form):
                self.assert_like_its_twin(self.lake / f"partitioned-{form}")

    def test_empty_parts_are_passed_over(self):
        for form in "parquet", "csv", "json":
            with self.subTest(form):
                self.assert_like_its_twin(self.lake / f"empty-parts-{form}")

    def test_files_of_other_columns_and_types_are_merged(self):
        self.assertIn('no column "region"', self.assert_like_its_twin(self.lake / "merged"))

    def test_the_fields_of_structs_are_columns_and_vectors_are_lists(self):
        self.assert_like_its_twin(self.lake / "nested")

    def test_a_stream_has_only_the_files_that_it_committed(self):
        self.assertIn("part-00000-failed", self.assert_like_its_twin(self.lake / "streamed"))

    def test_a_delta_table_has_only_its_live_files_from_a_checkpoint_on(self):
        self.assert_like_its_twin(self.lake / "delta-rewritten")

    def test_a_delta_table_has_its_deletion_vectors_and_renamed_columns_honoured(self):
        table = self.lake / "delta-mapped"
        self.assertTrue(list(table.glob("deletion_vector_*.bin")) and list(table.glob("_delta_log/_sidecars/*.parquet")))
        self.assert_like_its_twin(table)


class ArrowLakeTest(TwinTest):
    def test_a_dataset_that_is_partitioned_by_its_label(self):
        """pandas and R's arrow write their datasets through the same code."""
        random = np.random.default_rng(0)
        regions = ["Zürich + 5%", None, "a/b"]  # in the order of their folders' names
        rows = pa.table(
            {
                "n": range(300),
                "x": random.normal(size=300).round(3),
                "y": ["no"] * 150 + ["yes"] * 150,
                "region": [regions[n // 50 % 3] for n in range(300)],
            }
        )
        table = self.folder / "dataset"
        ds.write_dataset(rows, table, format="parquet", partitioning=["y", "region"], partitioning_flavor="hive")
        shutil.copy(ROOT / "README.md", table)
        write_csv(rows, table.with_suffix(".csv"))
        self.assert_like_its_twin(table)
