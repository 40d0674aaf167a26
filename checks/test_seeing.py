"""What a run leaves to look at, read back by TensorBoard itself and by parsers of JSON and HTML."""

import csv
import json
import random
import re
from html.parser import HTMLParser
from itertools import pairwise

from running import LOCKSTEP, JobTest, history
from studies import c_solver, study
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator


def scalars(run):
    events = EventAccumulator(str(run / "tensorboard")).Reload()
    return {tag: {event.step: event.value for event in events.Scalars(tag)} for tag in events.Tags()["scalars"]}, events


class Page(HTMLParser):
    def __init__(self, run):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.feed((run / "report.html").read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, text):
        self.texts.append(text)


class SeeingTest(JobTest):
    def assert_timeline(self, ranks, phases):
        spans = [event for event in json.loads((self.out / "trace.json").read_text())["traceEvents"] if event["ph"] == "X"]
        self.assertEqual({span["pid"] for span in spans}, set(range(1, ranks + 1)))
        for thread in {span["tid"] for span in spans}:
            own = [span for span in spans if span["tid"] == thread]
            self.assertLessEqual(phases, {span["name"] for span in own})
            self.assertTrue(all(before["ts"] < before["ts"] + before["dur"] == after["ts"] for before, after in pairwise(own)))

    def test_tensorboard_reads_each_step_once_after_a_resume_from_an_earlier_checkpoint(self):
        settings = ["--set=train.log_every=10", "--set=schedule=", "--resume"]
        self.train("--set=train.epochs=2", *settings).finish()
        newest = max((self.out / "checkpoints").glob("step-*"))
        newest.rename(self.folder / "lost")
        output = self.train("--set=train.epochs=3", "--procs=2", "--trace", *settings).finish()
        values, events = scalars(self.out)
        self.assertEqual([event.step for event in events.Scalars("train/loss")], list(range(10, 141, 10)))
        for line in history(self.out):
            self.assertAlmostEqual(values["epoch/loss"][line["step"]], line["loss"], places=6)
            self.assertAlmostEqual(values["validation/accuracy"][line["step"]], line["val_accuracy"], places=6)
            self.assertAlmostEqual(values["epoch/rows_per_second"][line["step"]] * line["seconds"], line["rows"], delta=1)
        self.assertAlmostEqual(values["train/learning_rate"][140], 0.002)
        self.assert_timeline(2, {"data", "compute", "waiting", "communication", "optimizer", "validation"})
        self.assertRegex("\n".join(output.splitlines()[-5:]), r"time: .*compute \d+%.*\nthe bottleneck is \w+")
        self.assertLessEqual(
            {"rank 0", "rank 1", "constant predictor", "On all 1,000 validation rows."}, set(Page(self.out).texts)
        )

    def test_workers_of_parameter_servers_are_in_the_timeline(self):
        self.train("--set=train.epochs=1", "--procs=2", "--ps=1", "--trace", "--set=train.tensorboard=false").finish()
        self.assert_timeline(2, {"data", "compute", "waiting", "communication"})
        self.assertFalse((self.out / "tensorboard").exists())

    def test_a_starved_study_shows_its_buffer_and_blames_the_data(self):
        file = study(self.folder, c_solver(self.folder, 100) | {"parallel": 1}, simulations=3, buffer="fifo")
        output = self.start(LOCKSTEP, "study", file, "--out", self.out, "--set=train.log_every=2").finish()
        self.assertEqual(list(scalars(self.out)[0]["train/buffered_samples"]), [2, 4, 6, 8])
        self.assertIn("the bottleneck is data: raise solver.parallel", output)

    def test_users_text_stays_text_in_the_report(self):
        names = ["<script>alert(1)</script>", '"><img src=x onerror=alert(1)>', "%s &amp; é"]
        classes = ["</td></table><h1>", "<b>&lt;</b>"]
        chance = random.Random(0)
        rows = [[x := chance.gauss(0, 1), classes[x > 0], 3 * x] for _ in range(300)]
        with (self.folder / "rows.csv").open("w") as file:
            csv.writer(file).writerows([names, *rows])
        job = self.folder / "<i>.yaml"
        job.write_text(json.dumps({"data": {"train": "rows.csv", "label": names[1:]}, "train": {"epochs": 30, "batch_size": 30}}))
        self.train(job=job).finish()
        page = Page(self.out)
        self.assertFalse(page.tags & {"script", "img", "link", "a"} or page.attributes & {"src", "href", "onerror"})
        self.assertLessEqual({*names, *classes, "<i>.yaml", f"Predictions of {names[2]}"}, set(page.texts))
        right = re.findall(r'class="right"[^>]*>(\d+)', (self.out / "report.html").read_text())
        self.assertGreater(sum(map(int, right)), 285)
