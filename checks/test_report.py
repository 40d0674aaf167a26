"""The numbers and curves of report.html, and the threshold, against scikit-learn's from the same predictions."""

import csv
import json
import re

import numpy as np
from running import LOCKSTEP, JobTest
from sklearn import metrics
from sklearn.calibration import calibration_curve


def table(page, heading):
    rows = re.findall(r"<tr><th>([^<]*)</th>(<td>.*?)</tr>", page.split(f"<h3>{heading}</h3>")[1].split("</table>")[0])
    return {name: [re.sub("<.*?>|[,%]", "", cell) for cell in re.findall("<td>(.*?)</td>", cells)] for name, cells in rows}


def drawn(page, title):
    """The points of a chart's first line, in the units of its axes."""
    svg = page.split(f'aria-label="{title}"')[1].split("</svg>")[0]
    up = np.array(re.findall(r'y="([\d.]+)" dy="4"[^>]*>([\d.]+)<', svg), float)
    across = np.array(re.findall(r'x="([\d.]+)" y="\d+" text-anchor="middle">([\d.]+)<', svg), float)
    places = np.array(re.findall(r"([\d.]+) ([\d.]+)", re.findall(r'c0"><path d="(.*?)"', svg)[0]), float)
    return np.column_stack(
        [np.polyval(np.polyfit(*ticks.T, 1), side) for ticks, side in zip((across, up), places.T, strict=True)]
    )


class ReportTest(JobTest):
    def fit(self, classes, weighted, **job):
        """The page, and the validation rows' labels, weights, predicted classes and probabilities."""
        chance = np.random.default_rng(0)
        for name in ("train", "held"):
            x = chance.normal(size=(600, classes))
            labels = (x + chance.normal(size=x.shape) - 0.8 * np.arange(classes)).argmax(1)
            weights = chance.integers(1, 5 if weighted else 2, 600)
            header = ",".join([*(f"x{i}" for i in range(classes)), "w", "y"])
            np.savetxt(self.folder / f"{name}.csv", np.column_stack([x, weights, labels]), "%g", ",", header=header, comments="")
        job["data"] = {"train": "train.csv", "validation": "held.csv", "label": "y"} | ({"weight": "w"} if weighted else {})
        job |= {"model": {"type": "mlp", "hidden": [8]}, "optimizer": {"type": "adam", "lr": 0.03}, "train": {"epochs": 8}}
        (self.folder / "job.yaml").write_text(json.dumps(job))
        self.train("--procs=2" if weighted else "--procs=1", job=self.folder / "job.yaml").finish()
        self.start(LOCKSTEP, "predict", self.out, "held.csv", "--out=out.csv", "--all-probabilities").finish()
        answers = np.array(list(csv.reader((self.folder / "out.csv").read_text().splitlines()))[1:], float)
        return (self.out / "report.html").read_text(), labels, weights, answers[:, 0].astype(int), answers[:, 2:]

    def assert_by_class(self, page, labels, weights, called, chances):
        *scores, rows = metrics.precision_recall_fscore_support(labels, called, sample_weight=weights)
        aucs = [metrics.roc_auc_score(labels == each, chances[:, each], sample_weight=weights) for each in range(len(rows))]
        shown = np.array(list(table(page, "By class").values()), float)
        np.testing.assert_allclose(shown, np.column_stack([rows, *scores, aucs]), atol=6e-4)
        shown = np.array(list(table(page, "Confusion matrix").values()), float)
        np.testing.assert_array_equal(shown, metrics.confusion_matrix(labels, called, sample_weight=weights))

    def assert_same_curve(self, shown, expected):
        distances = np.linalg.norm(shown[:, None] - np.column_stack(expected), axis=2)
        self.assertLess(distances.min(1).max(), 5e-4)
        self.assertLess(distances.min(0).max(), 4e-3)

    def test_a_weighted_binary_label_on_two_ranks(self):
        page, labels, weights, called, chances = self.fit(2, True, threshold="f1")
        self.assert_by_class(page, labels, weights, called, chances)
        scored = {"y_true": labels, "y_score": chances[:, 1], "sample_weight": weights}
        self.assert_same_curve(drawn(page, "ROC curve"), metrics.roc_curve(**scored, drop_intermediate=False)[:2])
        precision, recall = (each[:-1] for each in metrics.precision_recall_curve(**scored)[:2])
        self.assert_same_curve(drawn(page, "Precision-recall curve"), (recall, precision))
        self.assertIn(f"average precision {metrics.average_precision_score(**scored):.3f}<", page)
        best = np.nanmax(2 * precision * recall / (precision + recall))
        self.assertAlmostEqual(metrics.f1_score(labels, called, sample_weight=weights), best)
        rows = table(page, "Thresholds")
        saved = json.loads((self.out / "model.json").read_text())["label"]["threshold"]
        self.assertEqual([float(name) for name, cells in rows.items() if cells[-1] == "chosen"], [saved])
        for name, cells in rows.items():
            scores = (metrics.precision_score, metrics.recall_score, metrics.f1_score, metrics.accuracy_score)
            expected = [score(labels, chances[:, 1] > float(name), sample_weight=weights) for score in scores]
            np.testing.assert_allclose(np.array(cells[1:5], float), expected, atol=6e-4)

    def test_several_classes(self):
        page, labels, weights, called, chances = self.fit(3, False)
        self.assert_by_class(page, labels, weights, called, chances)
        right, promised = calibration_curve(called == labels, chances.max(1), n_bins=10, strategy="quantile")
        self.assert_same_curve(drawn(page, "Calibration"), (promised, right))
