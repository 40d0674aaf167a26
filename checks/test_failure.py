"""Real processes on one host that are killed, stopped and resumed."""

import os
import random
import re
import shlex
import signal
import time
from pathlib import Path

from running import EXAMPLE, LOCKSTEP, JobTest, error, history, until

ENDLESS = "--set=train.epochs=100000"
EVERY_STEP = "--set=train.log_every=1"


def last_step(job):
    return max(map(int, re.findall(r"^step (\d+):", job.output(), re.M)), default=0)


class FailureTest(JobTest):
    def assert_same_as_unbroken(self, *flags):
        self.train(*flags, out=self.folder / "unbroken").finish()
        self.assertEqual((self.out / "model.safetensors").read_bytes(), (self.folder / "unbroken/model.safetensors").read_bytes())
        self.assertEqual(history(self.out, "seconds"), history(self.folder / "unbroken", "seconds"))

    def test_twenty_kills_leave_no_trace(self):
        flags = ["--replicas=2", EVERY_STEP, "--set=checkpoint.every_steps=7", "--set=train.epochs=20"]
        chance = random.Random(5)
        during_a_save = 0
        for index, step in enumerate(sorted(chance.sample(range(1, 600), 20))):
            job = self.train(*flags, "--resume")
            until(lambda job=job, step=step: last_step(job) >= step, 120, job.output, pause=0.005)
            if index % 3 == 0:
                until(lambda: list(self.out.glob("checkpoints/.unfinished-*/model*")), 60, job.output, pause=0)
            else:
                time.sleep(chance.uniform(0, 0.02))
            job.process.kill()
            job.finish(-signal.SIGKILL)
            during_a_save += bool(list(self.out.glob("checkpoints/.unfinished-*")))
        print(f"{during_a_save} of 20 kills came during a save")
        self.assertGreaterEqual(during_a_save, 3)
        self.assertIn("resuming after step", self.train(*flags, "--resume").finish())
        self.assert_same_as_unbroken(*flags)

    def test_three_processes_then_two_then_two_replicas(self):
        flags = [
            "--set=model.layers=[flatten, {linear: 64}, tanh, {linear: 10}]",
            "--set=schedule=",
            "--set=train={epochs: 2, batch_size: 240, log_every: 1}",
            "--set=checkpoint={every_steps: 1, keep: 99}",
        ]
        for procs, step in (3, 17), (2, 34):
            output = self.train(*flags, f"--procs={procs}", "--resume").finish()
            self.assertIn(f"training with {procs} processes", output)
            self.assertIn("starts afresh" if procs == 3 else "resuming after step 17", output)
            # A run this short outruns any signal, so it is taken back to the step instead.
            for later in self.out.glob("checkpoints/step-*"):
                if int(later.name.split("-")[1]) > step:
                    later.rename(self.folder / f"{procs}-{later.name}")
        self.assertIn("resuming after step 34", self.train(*flags, "--replicas=2", "--resume").finish())
        self.assertEqual(
            [(line["step"], line["rows"], line["procs"]) for line in history(self.out)], [(25, 6000, 2), (50, 6000, 1)]
        )
        self.train(*flags, "--replicas=1", out=self.folder / "unbroken").finish()
        off = error(self.out, self.folder / "unbroken", min(self.out.glob("checkpoints/step-*")))
        print(f"3, 2 and 1 processes: error {off:.1e}")
        self.assertLess(off, 1e-3)

    def test_every_way_of_stopping_saves_and_prints_the_command_to_resume(self):
        flags = ["--procs=2", "--set=train.epochs=25"]
        job = self.start(LOCKSTEP, "train", EXAMPLE, *flags)
        stops = {
            "SIGINT": lambda: os.killpg(job.process.pid, signal.SIGINT),
            "SIGTERM": lambda: os.kill(job.pid_of(1), signal.SIGTERM),
            "STOP": lambda: (self.out / "STOP").touch(),
        }
        for name, stop in stops.items():
            job.expect(r"epoch \d+/")
            [self.out] = self.folder.glob("runs/*")
            stop()
            output = job.finish(75, seconds=10)
            self.assertRegex(output, rf"stopped after step \d+ by (.*{name}|another rank)")
            self.assertEqual(output.count("stopped after"), 1)
            job = self.start(*shlex.split(job.expect("To go on: (.*)")[1]))
        job.finish()
        self.assert_same_as_unbroken(*flags)

    def test_a_deadline_stops_one_process(self):
        self.assertIn("by the deadline", self.train(ENDLESS, "--deadline=5s").finish(75))

    def test_ranks_that_are_suspended_together_go_on(self):
        self.env["LOCKSTEP_HEARTBEAT_TIMEOUT"] = "3s"
        job = self.train(ENDLESS, "--procs=2")
        job.expect("epoch 1/")
        job.suspend(4, job.pid_of(0))
        job.expect(f"epoch {len(history(self.out)) + 3}/")
        job.process.terminate()
        output = job.finish(75)
        self.assertRegex(output, r"stopped after step \d+ by SIGTERM; the checkpoint is")
        self.assertNotIn("[Gloo]", output)

    def test_a_killed_rank_is_restarted_until_the_restarts_are_used(self):
        flags = ["--procs=2", "--set=train.epochs=15"]
        job = self.train(*flags, "--max-restarts=1")
        job.expect("epoch 2/")
        os.kill(job.pid_of(0), signal.SIGKILL)
        job.expect(r"(?s)rank 0 on \S+ was killed.*restart 1 of 1.*resuming after step.*epoch \d+/")
        os.kill(job.pid_of(1), signal.SIGKILL)
        self.assertRegex(job.finish(1, seconds=15), r"lockstep: rank 1 on \S+ was killed.*\n.*rank-1.log\n.*used its 1 restart")
        self.train(*flags, "--resume").finish()
        self.assert_same_as_unbroken(*flags)

    def test_no_orphan_outlives_the_launcher_or_its_agent(self):
        for agent_too in False, True:
            job = self.train(ENDLESS, "--procs=2", "--resume")
            job.expect(r"epoch \d+/")
            ranks = [job.pid_of(0), job.pid_of(1)]
            if agent_too:
                job.process.send_signal(signal.SIGSTOP)
                [agent] = set(job.processes()) - {*ranks, job.process.pid}
                os.kill(agent, signal.SIGKILL)
            else:
                os.kill(ranks[1], signal.SIGSTOP)
            job.process.kill()
            job.finish(-signal.SIGKILL)
            self.assertEqual(len(list(self.folder.glob("lockstep-scratch-*"))), agent_too)
        self.assertIn("all-reduce ok, among 2 ranks", self.start(LOCKSTEP, "doctor").finish())
        self.assertEqual(list(self.folder.glob("lockstep-scratch-*")), [])

    def test_two_jobs_share_a_host_but_not_a_folder(self):
        flags = ["--procs=2", "--set=train.epochs=4"]
        jobs = [self.train(*flags), self.train(*flags, out=self.folder / "other")]
        jobs[0].expect("training with")
        os.kill(jobs[0].pid_of(0), signal.SIGSTOP)
        refused = self.train("--resume", "--procs=2").finish(2)
        os.kill(jobs[0].pid_of(0), signal.SIGCONT)
        self.assertIn("another job is using", refused)
        for job in jobs:
            job.finish()
        self.assert_same_as_unbroken(*flags)
        self.assertEqual((self.out / "model.safetensors").read_bytes(), (self.folder / "other/model.safetensors").read_bytes())

    def test_one_host_opens_only_loopback_and_its_memory_stays_flat(self):
        job = self.train(ENDLESS, "--procs=2", "--set=cluster.bucket_mb=0.001", "--set=checkpoint.every_steps=20")

        def resident(step):
            job.expect(f"step {step}:")
            return int(re.search(r"VmRSS:\s+(\d+)", Path(f"/proc/{job.pid_of(0)}/status").read_text())[1])

        early, late = resident(1000), resident(2500)
        self.assertLess(late, 1.05 * early)
        sockets = {os.readlink(fd) for rank in (0, 1) for fd in Path(f"/proc/{job.pid_of(rank)}/fd").iterdir() if fd.is_socket()}
        rows = [line.split() for table in ("tcp", "tcp6") for line in Path("/proc/net", table).read_text().splitlines()[1:]]
        listening = [row[1] for row in rows if row[3] == "0A" and f"socket:[{row[9]}]" in sockets]
        self.assertEqual({address.split(":")[0][-8:] for address in listening}, {"0100007F"})
