"""Tests on tables that need Python: TorchScript, and the public data sets if ../shared/data has them."""

import csv
import json
import subprocess
import tempfile
import unittest
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from running import ADULT, PUBLIC, ROOT
from safetensors.torch import load_file
from sklearn.metrics import roc_auc_score
from torch import nn


class Scripted(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(4, 2)
        self.body = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Tanh(), nn.Dropout(0.1))
        self.again = nn.Linear(4, 4)
        self.again.weight = self.body[0].weight
        self.head = nn.Linear(4, 1)

    def forward(self, numbers, categories):
        return self.head(self.again(self.body(torch.cat([numbers, self.table(categories[:, 0])], 1)))).squeeze(1)


class TableTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def lockstep(self, *arguments, status=0):
        done = subprocess.run([ROOT / "lockstep", *arguments], cwd=self.folder, capture_output=True, text=True, timeout=600)
        self.assertEqual(done.returncode, status, done.stderr)
        return done.stderr if status else done.stdout

    def train(self, job, *flags, status=0):
        (self.folder / "job.yaml").write_text(json.dumps(job))
        return self.lockstep("train", "job.yaml", "--out=run", *flags, status=status)

    @unittest.skipUnless((PUBLIC / "adult").exists(), "UCI Adult is not in ../shared/data")
    def test_adult_as_published(self):
        data = {"train": str(PUBLIC / "adult/adult.data"), "names": ADULT.split(), "label": "income"}
        self.train({"data": data | {"label_map": {">50K.": ">50K", "<=50K.": "<=50K"}}})
        scores = json.loads(self.lockstep("evaluate", "run", PUBLIC / "adult/adult.test", "--json"))
        print(f"Adult: AUC {scores['auc']:.4f}")
        self.assertEqual(scores["rows"], 16281)
        self.assertGreaterEqual(scores["auc"], 0.925)
        self.lockstep("predict", "run", PUBLIC / "adult/adult.test", "--out=out.csv", "--keep=income")
        rows = list(csv.DictReader((self.folder / "out.csv").read_text().splitlines()))
        auc = roc_auc_score([">" in row["income"] for row in rows], [float(row["probability"]) for row in rows])
        self.assertAlmostEqual(auc, scores["auc"], places=6)

    @unittest.skipUnless((PUBLIC / "wine-quality").exists(), "UCI Wine Quality is not in ../shared/data")
    def test_white_wine(self):
        header, *rows = (PUBLIC / "wine-quality/winequality-white.csv").read_text().splitlines(keepends=True)
        (self.folder / "test.csv").write_text(header + "".join(rows[4::5]))
        del rows[4::5]
        (self.folder / "train.csv").write_text(header + "".join(rows))
        self.train({"data": {"train": "train.csv", "label": "quality"}, "task": "regression"})
        rmse = json.loads(self.lockstep("evaluate", "run", "test.csv", "--json"))["rmse"]
        print(f"white wine: RMSE {rmse:.4f}")
        self.assertLessEqual(rmse, 0.71)

    def test_a_submodule_that_was_saved_in_evaluation_mode_stays_there(self) -> None:
        net = Scripted()
        net.body.append(nn.BatchNorm1d(4))
        net.body[1].eval()
        torch.jit.script(net).save(self.folder / "net.pt")
        (self.folder / "t.csv").write_text("a,kind,b,y\n" + "".join(f"{i % 7},k{i % 3},{i % 5},{i % 2}\n" for i in range(64)))
        job = {
            "data": {"train": "t.csv", "validation": "t.csv", "label": "y"},
            "model": {"type": "torchscript", "path": "net.pt"},
        }
        for layout in ["--replicas=2", "--ps=1"]:
            with self.subTest(layout):
                self.train(job | {"train": {"epochs": 2, "batch_size": 16}}, layout, "--overwrite")
                weights = load_file(self.folder / "run/model.safetensors")
                self.assertEqual([weights[f"body.{i}.num_batches_tracked"].item() for i in (1, 4)], [0, 8])

    def test_a_scripted_module_trains_on_replicas_and_python_loads_it(self):
        torch.manual_seed(0)
        torch.jit.script(Scripted()).save(self.folder / "net.pt")
        random = np.random.default_rng(0)
        x, kind = random.standard_normal((641, 2)), random.integers(0, 3, 641)
        table = {"a": x[:, 0], "kind": [f"k{each}" for each in kind], "b": x[:, 1], "y": x[:, 0] + kind > 1}
        pq.write_table(pa.table(table), self.folder / "train.parquet")
        job = {"data": {"train": "train.parquet", "label": "y"}, "model": {"type": "torchscript", "path": "net.pt"}}
        job |= {"optimizer": {"lr": 0.02}, "train": {"epochs": 8, "batch_size": 64}}

        self.assertIn("does not fit the inputs", self.train(job, "--set=data.columns.b=ignore", status=2))
        self.assertIn("is not a module saved by", self.train(job, "--set=model.path=job.yaml", status=2))
        self.train(job, "--replicas=3")
        (self.folder / "net.pt").unlink()
        self.assertIn("--trust", self.lockstep("predict", "run", "train.parquet", "--out=out.parquet", status=2))
        self.lockstep("predict", "run", "train.parquet", "--out=out.parquet", "--trust")
        self.assertIn("it is a TorchScript module", self.lockstep("export", "run", "--out=model.onnx", status=2))
        self.assertIn("auc", self.lockstep("evaluate", "run", "train.parquet", "--trust", "--procs=2"))

        trained = torch.jit.load(self.folder / "run/model.pt")
        numbers = torch.tensor((x - x.mean(0)) / x.std(0), dtype=torch.float32)
        chances = trained(numbers, torch.tensor(kind + 1)[:, None]).sigmoid().detach().numpy()
        np.testing.assert_allclose(pq.read_table(self.folder / "out.parquet")["probability"], chances, atol=1e-5)
        self.assertGreater(roc_auc_score(table["y"], chances), 0.97)
        self.assertEqual(trained.state_dict()["body.1.num_batches_tracked"], 80)
        torch.testing.assert_close(load_file(self.folder / "run/model.safetensors"), dict(trained.state_dict()))
        torch.testing.assert_close(trained.again.weight, trained.state_dict()["body.0.weight"])
