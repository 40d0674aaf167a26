"""A standalone Spark cluster on two test hosts that share no staging folder. It runs as test_hosts.py does."""

import json
import os
import shlex
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import tiny_encoders
from running import LOCKSTEP, MARK, JobTest, history
from safetensors.numpy import load_file
from submitting import Spark, step

PRIVATE = Path(os.environ["HOST_PRIVATE"])
MASTER = "spark://node01:7077"


class StandaloneTest(JobTest):
    def test_barrier_tasks_and_ranks_from_ssh_and_mpi_reach_the_same_weights(self):
        spark = Spark()
        self.start(*spark.java, "org.apache.spark.deploy.master.Master", "--host", "node01", "--port", 7077).expect("ALIVE")
        for host in "node01", "node02":
            worker = [
                *spark.java,
                "org.apache.spark.deploy.worker.Worker",
                "--host",
                host,
                "-c",
                1,
                "-m",
                "1g",
                "-d",
                PRIVATE / "work",
                MASTER,
            ]
            words = shlex.join(["env", *(f"{name}={value}" for name, value in spark.env.items()), *map(str, worker)])
            self.start("sh", "-c", f'exec ssh {host} {MARK}=${MARK} "$0"', words)
        x = np.random.default_rng(0).standard_normal((1000, 2))
        pq.write_table(pa.table({"a": x[:, 0], "b": x[:, 1], "label": x.sum(1) > 0}), self.folder / "rows.parquet")
        blocks = PRIVATE / "blocks"
        layouts = {"barrier": {}, "ssh": {"hosts": "node01:1,node02:2"}, "mpi": {"hosts": "all", "launcher": "mpi"}}
        settings = ["model.type=mlp", "optimizer={type: sgd, lr: 0.5}"]
        usual = {"epochs": 3, "batchSize": 1000, "stagingDir": str(blocks), "settings": settings}
        steps = [step("fit", usual | params, data=self.folder / "rows.parquet", out=name) for name, params in layouts.items()]
        notes = [f"about the {'refund' if row % 2 else 'delivery'} of order {row % 7}" for row in range(60)]
        pq.write_table(pa.table({"note": notes, "label": np.arange(60) % 2.0}), self.folder / "notes.parquet")
        # The driver's host alone has it.
        tiny_encoders.write("bert", notes, PRIVATE / "encoder")
        train, optimizer = {"epochs": 60, "batch_size": 60}, {"lr": 0.003}
        changes = {"data.columns.note": {"type": "text", "encoder": f"{PRIVATE}/encoder"}, "train": train, "optimizer": optimizer}
        tuning = {"settings": [f"{key}={json.dumps(value)}" for key, value in changes.items()], "stagingDir": str(blocks)}
        steps.append(step("fit", tuning, data=self.folder / "notes.parquet", out="tuned"))
        steps.append(step("transform", model="tuned", data=self.folder / "notes.parquet", out=self.folder / "answers"))
        output = self.start(*spark.submit(self.folder, MASTER, *steps, conf={"driver.host": "node01"}), env=spark.env).finish()

        self.assertEqual(output.count("has 500 training rows"), 6, output)
        expected = load_file(self.folder / "barrier/model.safetensors")
        for name, procs in ("barrier", 2), ("ssh", 3), ("mpi", 2):
            self.assertEqual([(line["procs"], line["rows"]) for line in history(self.folder / name)], 3 * [(procs, 1000)])
            for key, weights in load_file(self.folder / name / "model.safetensors").items():
                np.testing.assert_allclose(weights, expected[key], atol=1e-5)
        self.assertFalse(Path(f"{PRIVATE}-node02/encoder").exists())
        self.assertEqual(history(self.folder / "tuned")[-1]["procs"], 2)
        # The command, on the same rows from the same folder, is the oracle for the fit and for the answers.
        data = {
            "train": "notes.parquet",
            "label": "label",
            "columns": {"note": {"type": "text", "encoder": f"{PRIVATE}/encoder"}},
        }
        (self.folder / "job.yaml").write_text(json.dumps({"data": data, "train": train, "optimizer": optimizer}))
        self.start(LOCKSTEP, "train", "job.yaml", "--out=alone").finish()
        self.start(LOCKSTEP, "predict", "alone", "notes.parquet", "--out=alone.parquet").finish()
        found, alone = pq.read_table(self.folder / "answers"), pq.read_table(self.folder / "alone.parquet")
        np.testing.assert_allclose(found["probability"], alone["probability"], atol=1e-4)
        self.assertEqual(found["prediction"].to_pylist(), 30 * [0, 1])
        for host in "node01", "node02":
            self.assertEqual(list(Path(f"{PRIVATE}-{host}/blocks").iterdir()), [])
