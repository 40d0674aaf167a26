"""The command's devices and precisions: with no GPU, and with the pretended ones of gpu/simulated.cpp."""

import json

import tiny_encoders
from running import EXAMPLE, LOCKSTEP, ROOT, JobTest, history

SIMULATED = [ROOT / "checks/gpu/with-simulated"]
TEST_ROWS = EXAMPLE.parent / "data/fashion-mnist-test.parquet"


class GpuTest(JobTest):
    def test_bf16_on_the_cpu_is_as_accurate_as_fp32(self):
        accuracy = {}
        for precision in "fp32", "bf16":
            output = self.train("--device=cpu", f"--set=train.precision={precision}", out=self.folder / precision).finish()
            self.assertIn(f"on the CPU, in {precision}", output)
            accuracy[precision] = history(self.folder / precision)[-1]["val_accuracy"]
        print(f"accuracy: {accuracy}")
        self.assertAlmostEqual(accuracy["bf16"], accuracy["fp32"], delta=0.01)

    def test_cuda_with_no_gpu_is_a_clear_error(self):
        self.env["CUDA_VISIBLE_DEVICES"] = ""
        self.assertRegex(self.train("--device=cuda").finish(2), "the device is cuda, but .*(driver|GPU)")

    def test_auto_leaves_cards_alone_that_are_too_old(self):
        self.env["SIMULATED_CAPABILITY"] = "7"
        output = self.train("--set=train.epochs=1", "--set=train.steps_per_epoch=1", under=SIMULATED).finish()
        self.assertIn("on the CPU", output)
        self.assertIn("compute capability 7.0, needs 7.5", output)

    def test_the_replicas_of_a_servers_worker_take_a_gpu_each(self):
        flags = "--procs=1", "--ps=1", "--replicas=2", "--set=train.epochs=1", "--set=train.steps_per_epoch=2"
        self.assertIn("on cuda:0 (simulated), cuda:1 (simulated)", self.train(*flags, under=SIMULATED).finish())

    def test_a_model_from_two_ranks_in_fp16_scores_and_predicts_alike_on_either_device(self):
        output = self.train(
            "--procs=2", "--set=train.precision=fp16", "--set=train.epochs=1", "--set=train.steps_per_epoch=12", under=SIMULATED
        ).finish()
        self.assertIn("on cuda:0 (simulated), in fp16", output)
        self.assertIn("on cuda:1 (simulated)", (self.out / "logs/rank-1.log").read_text())
        output = self.start(*SIMULATED, LOCKSTEP, "evaluate", self.out, TEST_ROWS, "--json").finish()
        self.assertIn("running on cuda:0", output)
        scores = json.loads(output.splitlines()[-1])
        self.assertAlmostEqual(scores["loss"], history(self.out)[-1]["val_loss"], places=4)
        self.assertGreater(scores["accuracy"], 0.5)
        for device in "cpu", "cuda":
            self.start(*SIMULATED, LOCKSTEP, "predict", self.out, TEST_ROWS, f"--out={device}.csv", f"--device={device}").finish()
        cpu, cuda = (
            [line.split(",")[0] for line in (self.folder / f"{name}.csv").read_text().splitlines()] for name in ("cpu", "cuda")
        )
        self.assertEqual((len(cuda), cuda), (1001, cpu))

    def test_texts_histories_and_recommenders_train_as_on_the_cpu(self):
        notes = [f"about the {'refund' if row % 2 else 'delivery'} of order {row % 7}" for row in range(40)]
        rows = [f"{note},{note},i{row % 5},i{row % 3}|i{row % 4},{row % 2}" for row, note in enumerate(notes)]
        (self.folder / "notes.csv").write_text("\n".join(["title,note,item,seen,y", *rows]))
        tiny_encoders.write("bert", notes, self.folder / "bert")
        columns = {"title": "text", "note": {"type": "text", "encoder": "bert"}, "seen": {"type": "sequence", "of": "item"}}
        events = {"train": str(EXAMPLE.parent / "data/shop-events.csv"), "user": "customer", "item": "product", "time": "bought"}
        jobs = {
            "texts": {"data": {"train": "notes.csv", "label": "y", "columns": columns, "validation": 0.2}, "model": "mlp"},
            "sasrec": {"task": "next_item", "data": events, "model": {"dropout": 0}},
            "towers": {"task": "next_item", "data": events, "model": {"type": "two_tower", "dropout": 0, "negatives": 16}},
        }
        for name, job in jobs.items():
            (self.folder / "job.yaml").write_text(json.dumps(job | {"train": {"epochs": 1, "steps_per_epoch": 2}}))
            losses = []
            for device, under in ("cpu", []), ("cuda", SIMULATED):
                out = self.folder / f"{name}-{device}"
                self.train(f"--device={device}", job=self.folder / "job.yaml", out=out, under=under).finish()
                losses.append(history(out)[-1]["val_loss"])
            self.assertAlmostEqual(*losses, delta=1e-3, msg=name)
