"""Tests of the real command, as a process: checks/python -m unittest discover checks"""

import json
import os
import pty
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
LOCKSTEP = ROOT / "lockstep"
EXAMPLE = ROOT / "examples/fashion-mnist.yaml"


def megabytes(pid, field):
    return int(re.search(rf"{field}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


class SystemTest(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def start(self, *settings, flags=(), before=(), env=None, stderr=subprocess.PIPE):
        command = [*before, LOCKSTEP, "train", EXAMPLE, *flags, *(f"--set={each}" for each in settings)]
        variables = os.environ | {"LOCKSTEP_CACHE": str(self.folder / "cache")} | (env or {})
        process = self.enterContext(subprocess.Popen(command, cwd=self.folder, env=variables, stderr=stderr, text=True))
        self.addCleanup(process.kill)
        return process

    def finish(self, process):
        output = process.communicate(timeout=600)[1]
        self.assertEqual(process.returncode, 0, output)
        return output

    def memory_at(self, process, field, *steps):
        found = [megabytes(process.pid, field) for line in process.stderr if line.startswith(tuple(f"step {s}:" for s in steps))]
        self.finish(process)
        self.assertEqual(len(found), len(steps))
        return found

    def test_resident_memory_grows_under_five_percent(self):
        layers = "model.layers=[flatten, {linear: 64}, batch_norm, relu, dropout, {linear: 10}]"
        process = self.start(layers, "train.epochs=110", "train.batch_size=32", flags=["--replicas=2"])
        early, late = self.memory_at(process, "VmRSS", 2000, 20000)
        print(f"resident: {early:.0f} MB at step 2,000 and {late:.0f} MB at step 20,000")
        self.assertLess(late, 1.05 * early)

    def test_a_replica_adds_a_gradient_but_no_weights_or_optimizer_state(self):
        weights = 4 * (784 * 1000 + 19 * 1000 * 1000) / 2**20
        layers = f"model.layers=[flatten, {20 * '{linear: 1000}, '}{{linear: 10}}]"
        settings = [layers, "train={epochs: 1, steps_per_epoch: 8, log_every: 1, batch_size: 16}", "data.validation="]
        self.finish(self.start("train.epochs=1", "data.validation="))  # so that neither peak includes staging
        one, five = (self.memory_at(self.start(*settings, flags=[f"--replicas={r}"]), "VmHWM", 5)[0] for r in (1, 5))
        print(f"peak with {weights:.0f} MB of weights under Adam: {one:.0f} MB on 1 replica and {five:.0f} MB on 5")
        self.assertLess((five - one) / 4, 1.5 * weights)

    def test_a_failure_to_load_libtorch_in_the_background_is_reported_once(self) -> None:
        process = self.start(env={"LOCKSTEP_BLAS": "atlas"})
        output = process.communicate(timeout=600)[1]
        self.assertEqual(
            (process.returncode, output.count('LOCKSTEP_BLAS is "atlas"'), "Exception" in output), (2, 1, False), output
        )

    def test_a_command_that_fails_while_libtorch_loads_keeps_its_status_and_message(self) -> None:
        done = subprocess.run(
            [LOCKSTEP, "predict", "absent", "t.csv", "--out=o.csv"], cwd=self.folder, capture_output=True, text=True, timeout=600
        )
        self.assertEqual((done.returncode, done.stdout), (2, ""), done.stderr)
        self.assertIn("absent holds no model", done.stderr.splitlines()[-1])

    def test_the_heap_grows_past_its_first_size_without_collecting_over_and_over(self) -> None:
        header = ",".join(f"c{column}" for column in range(3000))
        (self.folder / "t.csv").write_text(header + "".join(f"\n{row % 2}" + f",{row}" * 2999 for row in range(1500)))
        env = {"LOCKSTEP_CACHE": str(self.folder / "cache"), "LOCKSTEP_JAVA_OPTS": "-Xms100m -Xmx1g -Xlog:gc:file=gc.log"}
        command = [str(LOCKSTEP), "init", "t.csv", "--label=c0"]
        subprocess.run(command, cwd=self.folder, env=os.environ | env, capture_output=True, timeout=300, check=True)
        self.assertLess((self.folder / "gc.log").read_text().count("Pause Full"), 30)

    def test_four_jvms_start_together_on_an_empty_native_cache(self):
        env = {"LOCKSTEP_JAVA_OPTS": f"-Dorg.bytedeco.javacpp.cachedir={self.folder}/natives"}
        for process in [self.start("train.epochs=1", env=env) for _ in range(4)]:
            self.finish(process)
        models = [file.read_bytes() for file in self.folder.glob("runs/*/model.safetensors")]
        self.assertEqual(models, 4 * models[:1])
        self.assertEqual(len(models), 4)

    def test_the_layout_follows_the_affinity_mask(self):
        process = self.start("train.epochs=1", before=["taskset", "-c", str(min(os.sched_getaffinity(0)))])
        self.assertIn("1 replica of 1 thread on 1 core", self.finish(process))

    def test_either_blas_trains(self):
        for blas in ["MKL", "OpenBLAS"]:
            output = self.finish(self.start(flags=[f"--out={blas}"], env={"LOCKSTEP_BLAS": blas.lower()}))
            self.assertIn(f"and {blas}", output)
            last = json.loads((self.folder / blas / "history.jsonl").read_text().splitlines()[-1])
            self.assertGreaterEqual(last["val_accuracy"], 0.835)

    def test_a_terminal_gets_a_bar(self):
        screen, terminal = pty.openpty()
        process = self.start(stderr=terminal, env={"TERM": "xterm"})
        os.close(terminal)
        shown = b""
        with open(screen, "rb", buffering=0) as reader:
            while b"the model is in" not in shown:
                shown += reader.read(4096)
        self.finish(process)
        self.assertRegex(shown.decode(), r"\r\x1b\[K *\d+% \[[=> ]+\].*\d:\d\d:\d\d\) loss [\d.]+, [\d,]+ rows/s")
        self.assertNotIn(b"ms/step", shown)
