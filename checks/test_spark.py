"""The one jar under spark-submit, with executors that are processes of their own."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import csv
from running import ADULT, LOCKSTEP, PUBLIC, JobTest, history
from sklearn.metrics import roc_auc_score
from submitting import BUNDLE, QUICK_JVM, ROOT, TWO_EXECUTORS, Spark, spark_shell_home, step


def adult(name, skip):
    table = csv.read_csv(PUBLIC / "adult" / name, csv.ReadOptions(column_names=ADULT.split(), skip_rows=skip))
    return pa.table(
        {
            name: [cell.strip(" .") if isinstance(cell, str) else cell for cell in cells]
            for name, cells in table.to_pydict().items()
        }
    )


def invented(rows, seed):
    random = np.random.default_rng(seed)
    age, job = random.normal(40, 10, rows), random.integers(0, 5, rows)
    rich = (age - 40) / 10 + job - 2 + random.normal(0, 0.5, rows) > 0
    return pa.table({"age": age, "job": [f"j{each}" for each in job], "income": np.where(rich, ">50K", "<=50K")})


class SparkTest(JobTest):
    def submit(self, spark, master, *steps, **conf):
        return self.start(*spark.submit(self.folder, master, *steps, conf=conf), env=spark.env | {"SPARK_LOCAL_IP": "127.0.0.1"})

    def assert_predict_agrees(self, run, data, transformed):
        subprocess.run([LOCKSTEP, "predict", run, data, "--out", self.folder / "cli.parquet"], check=True, timeout=120)
        ours, sparks = pq.read_table(self.folder / "cli.parquet"), pq.read_table(transformed)
        chances = np.array(sparks["probability"])
        np.testing.assert_allclose(chances, ours["probability"], atol=1e-5, rtol=0)
        self.assertEqual(sparks["prediction"].to_pylist(), ours["prediction"].to_pylist())
        return chances

    def test_a_fit_outlives_a_killed_executor_and_the_command_reads_its_model(self):
        public = (PUBLIC / "adult").exists()
        train, test = (adult("adult.data", 0), adult("adult.test", 1)) if public else (invented(32561, 0), invented(5000, 1))
        pq.write_table(train, self.folder / "train.parquet")
        pq.write_table(test, self.folder / "test.parquet")
        params = {"labelCols": ["income"], "settings": ["model.type=mlp", "checkpoint.every_steps=20", "train.log_every=10"]}
        job = self.submit(
            Spark(),
            TWO_EXECUTORS,
            step("fit", params, data="train.parquet", out=self.out),
            step("transform", model=self.out, data="test.parquet", out="transformed"),
        )
        job.expect("step 150:")
        executors = [pid for pid in job.processes() if "ExecutorBackend" in Path(f"/proc/{pid}/cmdline").read_text()]
        self.assertEqual(len(executors), 2)
        os.kill(executors[0], signal.SIGKILL)
        self.assertRegex(job.finish(), r"(?s)rank \d on .*resuming after step [1-9]")

        self.assertEqual({(line["procs"], line["rows"]) for line in history(self.out)}, {(2, history(self.out)[0]["rows"])})
        chances = self.assert_predict_agrees(self.out, self.folder / "test.parquet", self.folder / "transformed")
        auc = roc_auc_score(np.array(test["income"]) == ">50K", chances)
        print(f"{'Adult' if public else 'invented rows'} on 2 executors: AUC {auc:.4f}")
        self.assertGreaterEqual(auc, 0.908)

    def test_spark_3_trains_with_two_cores_a_task_and_reads_the_commands_model(self):
        data = self.folder / "rows.parquet"
        pq.write_table(invented(2000, 0), data)
        (self.folder / "job.yaml").write_text(
            json.dumps({"data": {"train": data.name, "label": "income"}, "train": {"epochs": 2}})
        )
        self.train(job=self.folder / "job.yaml").finish()
        job = self.submit(
            Spark("3.5.10"),
            "local[2]",
            step("transform", model=self.out, data=data, out="transformed"),
            step("fit", {"jobFile": "job.yaml", "settings": ["cluster.replicas=2"]}, data=data, out="fitted"),
            **{"task.cpus": 2},
        )
        job.finish()
        self.assert_predict_agrees(self.out, data, self.folder / "transformed")
        self.assertEqual([(line["procs"], line["replicas"]) for line in history(self.folder / "fitted")], 2 * [(1, 2)])

    def test_a_task_may_have_half_a_core(self):
        pq.write_table(invented(300, 0), self.folder / "rows.parquet")
        fit = step("fit", {"labelCols": ["income"], "epochs": 1}, data="rows.parquet", out=self.out)
        self.submit(Spark(), "local-cluster[1,1,1024]", fit, **{"task.cpus": 0.5}).finish()
        self.assertEqual([(line["procs"], line["rows"]) for line in history(self.out)], [(2, 300)])

    def test_the_manuals_lines_run_in_spark_shell(self):
        pq.write_table(invented(1000, 0), self.folder / "people.parquet")
        lines = "".join(re.findall(r"(?s)```scala\n(.*?)```", (ROOT / "docs/spark.md").read_text()))
        (self.folder / "typed.scala").write_text(lines)
        home = spark_shell_home()
        settings = {"ui.enabled": "false", "executor.extraJavaOptions": QUICK_JVM, "local.dir": self.folder}
        shell = [home / "bin/spark-shell", "--master", "local-cluster[1,1,1024]", "--jars", BUNDLE]
        shell += ["--driver-java-options", f"{QUICK_JVM} -Duser.home={self.folder}"]
        shell += [f"--conf=spark.{name}={value}" for name, value in settings.items()]
        env = {"SPARK_HOME": str(home), "SPARK_SCALA_VERSION": "2.13", "SPARK_LOCAL_IP": "127.0.0.1"}
        output = self.start("sh", "-c", 'exec "$@" <typed.scala', "sh", *shell, env=env).finish()

        self.assertNotRegex(output, r"error:|\n\S*Exception")
        self.assertRegex(output, r"\| *[<>]=?50K\|\[0\.\d")
        scores = [float(score) for score in re.findall(r"val (?:auc|again): Double = (\S+)", output)]
        self.assertEqual(len(scores), 2, output)
        self.assertGreater(scores[0], 0.7)
        self.assertAlmostEqual(scores[0], scores[1])
        self.assertTrue((self.folder / "income-model/model.json").exists())
