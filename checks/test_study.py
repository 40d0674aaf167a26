"""Studies with real solvers and trainers, some of which get killed."""

import contextlib
import os
import random
import signal
import time
from pathlib import Path

from running import LOCKSTEP, ROOT, JobTest, history
from studies import SOLVERS, STEPS, c_solver, client_python, report, study


class StudyTest(JobTest):
    def study(self, file, *flags):
        return self.start(LOCKSTEP, "study", file, "--out", self.out, *flags)

    def test_the_python_client_feeds_two_ranks_and_hears_its_refusals(self):
        self.env["PYTHONPATH"] = str(ROOT / "clients")
        solver = {"command": [client_python(), str(SOLVERS / "solver.py"), "{a}", "{b}", STEPS], "parallel": 2}
        self.study(study(self.folder, solver, simulations=3, buffer="fifo", routing="simulations"), "--procs=2").finish()
        self.assertEqual(report(self.out)["samples_by_uses"], {"1": 3 * STEPS})
        self.assertEqual([(line["procs"], line["rows"]) for line in history(self.out)], [(2, 3 * STEPS)])
        log = (self.out / "logs/solvers/simulation-1.log").read_text()
        self.assertRegex(log, r'(?s)"v" is unknown.*has 1 values, and must have 3.*value 1 of the field "u" is not finite')

    def test_the_relay_sends_a_pipe_from_where_a_scheduler_runs_it(self):
        solver = c_solver(self.folder)
        relay = [str(LOCKSTEP), "relay", "--parameter={a}", "--parameter={b}", "--", *solver["command"]]
        self.study(study(self.folder, {"command": relay}, simulations=2, buffer="fifo")).finish()
        self.assertEqual(report(self.out)["samples_by_uses"], {"1": 2 * STEPS})

    def test_frames_with_no_protocol_for_them_are_named(self):
        solver = {"command": c_solver(self.folder)["command"]}
        self.assertIn("with solver.protocol: pipe", self.study(study(self.folder, solver, simulations=3)).finish(2))

    def test_every_step_is_used_once_though_solvers_and_the_trainer_are_killed(self):
        keys = {"simulations": 40, "validation": 1, "buffer": {"type": "firo", "capacity": 30, "watermark": 10}}
        file = study(self.folder, c_solver(self.folder, 60) | {"max_failures": 99}, checkpoint={"every_steps": 5}, **keys)
        chance = random.Random(0)

        def kill_solvers(job, done):
            while job.process.poll() is None and not done():
                time.sleep(chance.uniform(0.2, 0.8))
                with contextlib.suppress(OSError, IndexError):
                    solvers = [pid for pid in job.processes() if Path(f"/proc/{pid}/comm").read_text() == "solver\n"]
                    os.kill(chance.choice(solvers), signal.SIGKILL)

        first = self.study(file, "--procs=2", "--set=train.log_every=10")
        first.expect("training with")
        kill_solvers(first, lambda: "step 40:" in first.output())
        os.kill(first.pid_of(0), signal.SIGKILL)
        self.assertIn("exited with status 137, and runs again", first.finish(1))
        logs = self.out / "logs/solvers"
        for log in logs.iterdir():
            log.unlink()
        second = self.study(file, "--resume")
        second.expect("resuming after step [1-9]")
        deadline = time.monotonic() + 4
        kill_solvers(second, lambda: time.monotonic() > deadline)
        second.finish()

        self.assertEqual(report(self.out)["samples_by_uses"], {"1": 40 * STEPS})
        self.assertEqual(sum(line["rows"] for line in history(self.out)), 40 * STEPS)
        self.assertLess(len(list(logs.iterdir())), 38, "only what is missing runs again")

    def test_the_heat_example_learns(self):
        self.study(ROOT / "examples/heat/study.yaml", "--set=simulations=80").finish()
        losses = [line["val_loss"] for line in history(self.out)]
        print(f"heat: validation loss {losses[0]:.4f} to {losses[-1]:.4f}")
        self.assertLess(5 * losses[-1], losses[0])
        self.assertTrue(report(self.out)["test"]["passed"] and (self.out / "heat.png").exists())
