"""Recommenders against their PyTorch twins, and on ranks and parameter servers."""

import csv
import json
import random

import recommender_twins as twins
import torch
from running import LOCKSTEP, JobTest, error
from safetensors.torch import load_file

ITEMS, LENGTH = 30, 6


class RecommenderTest(JobTest):
    def setUp(self):
        super().setUp()
        draw = random.Random(0)
        self.users = [draw.sample(range(ITEMS), draw.randint(3, LENGTH + 1)) for _ in range(40)]
        rows = [
            f"u{user},i{item},{at},k{item % 3},p{user % 2}" for user, own in enumerate(self.users) for at, item in enumerate(own)
        ]
        (self.folder / "events.csv").write_text("\n".join(["who,what,at,kind,plan", *rows]))

    def fit(self, name, model, rate, *flags, validation=0, batch=100):
        job = {
            "task": "next_item",
            "data": {"train": "events.csv", "user": "who", "item": "what", "time": "at", "validation_users": validation},
            "model": {"embedding_dim": 8, "max_length": LENGTH, "dropout": 0} | model,
            "optimizer": {"type": "sgd", "lr": rate},
            "schedule": {"type": "warmup", "length": 1},
            "train": {"epochs": 1, "batch_size": batch},
        }
        (self.folder / "job.yaml").write_text(json.dumps(job))
        self.start(LOCKSTEP, "train", "job.yaml", "--out", name, *flags).finish()
        return self.folder / name

    def weights(self, run):
        """A checkpoint has the items' table apart from their tower."""
        return load_file(next(run.glob("checkpoints/*/model.safetensors")))

    def test_sasrec_and_a_sample_so_large_that_it_is_all_items(self):
        weights = self.differentiate({})
        self.assert_step(weights, self.fit("full", {}, 1), 1e-5)
        self.assert_step(weights, self.fit("sampled", {"negatives": 30_000}, 1), 1e-3)

    def test_two_tower(self):
        weights = self.differentiate({"type": "two_tower"})
        self.assert_step(weights, self.fit("full", {"type": "two_tower"}, 1), 1e-5)

    def assert_step(self, weights, run, tolerance):
        """One step of SGD at the rate 1 moves each weight by its gradient."""
        after = self.weights(run)
        for name, weight in weights.items():
            torch.testing.assert_close(weight - after[name], weight.grad, atol=tolerance, rtol=10 * tolerance, msg=name)

    def differentiate(self, model):
        """Compares the first weights' scores with the twin's, and returns those weights with its gradients."""
        run = self.fit("start", model, 0)
        weights = {name: weight.requires_grad_() for name, weight in self.weights(run).items()}
        saved = json.loads((run / "model.json").read_text())
        names = saved["items"]["names"]
        items = weights["items.table.weight"]
        if model:
            kinds = saved["item_columns"][0]["values"]
            items = items + twins.tower(
                weights, "items.tower", torch.tensor([1 + kinds.index(f"k{int(name[1:]) % 3}") for name in names])
            )

        def scores(user, ids):
            if model:
                return (
                    twins.user_tower(weights, items[ids], 1 + saved["user_columns"][0]["values"].index(f"p{user % 2}")) @ items.T
                )
            return twins.sasrec(weights, items[ids]) @ items.T

        histories = [torch.tensor([names.index(f"i{item}") for item in own]) for own in self.users]
        logits = torch.cat([scores(user, ids[:-1]) for user, ids in enumerate(histories)])
        torch.nn.functional.cross_entropy(logits, torch.cat([ids[1:] for ids in histories])).backward()

        self.start(LOCKSTEP, "recommend", run, "events.csv", "--top=3", "--out=top.csv").finish()
        with (self.folder / "top.csv").open() as file:
            found = list(csv.DictReader(file))
        self.assertEqual(len(found), 3 * len(self.users))
        for row in found:
            user = int(row["who"][1:])
            best = scores(user, histories[user][-LENGTH:])[-1].index_fill(0, histories[user], -torch.inf).topk(3)
            self.assertEqual(row["what"], names[best.indices[int(row["rank"]) - 1]])
            self.assertAlmostEqual(float(row["score"]), best.values[int(row["rank"]) - 1].item(), delta=1e-5)
        return weights

    def test_ranks_and_servers_reach_the_weights_of_one_worker(self):
        for kind in "two_tower", "sasrec":
            model, usual = {"type": kind, "negatives": 8}, {"validation": 100, "batch": 9}
            start, alone = (self.fit(f"{kind}-{rate}", model, rate, "--replicas=1", **usual) for rate in (0, 0.3))
            for name, flags in {f"{kind}-ranks": ["--procs=3"], f"{kind}-servers": ["--procs=2", "--ps=1"]}.items():
                self.assertLess(error(self.fit(name, model, 0.3, *flags, **usual), alone, start), 1e-4, name)

    def test_ranks_reach_one_workers_weights_for_a_history_and_labels_that_rows_lack(self):
        rows = [
            f"{'|'.join(f'i{item}' for item in own[:-1])},i{own[-1]},{user % 2},{user % 7 + 0.5 if user % 5 == 0 else ''}"
            for user, own in enumerate(self.users)
        ]
        (self.folder / "clicks.csv").write_text("\n".join(["seen,product,click,price", *rows]))
        columns = {"seen": {"type": "sequence", "of": "product"}, "product": "category"}
        job = {
            "data": {"train": "clicks.csv", "label": ["click", "price"], "validation": 0, "columns": columns},
            "model": {"type": "mmoe", "hidden": [8], "embedding_dim": 4},
            "optimizer": {"type": "sgd", "lr": 0.1},
            "train": {"epochs": 2, "batch_size": 9},
        }
        (self.folder / "job.yaml").write_text(json.dumps(job))
        for name, flag in {"start": "--set=optimizer.lr=0", "alone": "--replicas=1", "ranks": "--procs=3"}.items():
            self.start(LOCKSTEP, "train", "job.yaml", "--out", name, flag).finish()
        self.assertLess(error(*(self.folder / name for name in ("ranks", "alone", "start"))), 1e-4)
