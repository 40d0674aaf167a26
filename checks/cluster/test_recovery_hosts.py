"""Ranks on three test hosts that go on from memory when the network is cut, or the hosts change. See test_hosts.py."""

import os
import signal
import subprocess
import tempfile
import time
from itertools import groupby
from pathlib import Path

from recovering import ENDLESS, Follower, RecoveringTest
from running import LOCKSTEP, MARK, history


def ip(host, *words):
    subprocess.run(["ip", "-n", host, *words], check=True, timeout=30)


class RecoveryOnHostsTest(RecoveringTest):
    def partition(self, verb):
        """Between node02 and node03. Both still reach node01."""
        ip("node02", "route", verb, "blackhole", "10.77.0.3")
        ip("node03", "route", verb, "blackhole", "10.77.0.2")

    def cut(self):
        self.partition("add")
        self.addCleanup(self.partition, "del")

    def discovery(self):
        """The script, and the file that it prints, which lists node01."""
        script, available = self.folder / "discover", self.folder / "available"
        script.write_text(f"#!/bin/sh\ncat {available}\n")
        script.chmod(0o755)
        available.write_text("node01:1\n")
        return script, available

    def stop(self, job):
        job.process.terminate()
        self.assertNotIn("resuming", job.finish(75))
        self.assert_as_if_unbroken(ENDLESS)

    def test_our_launcher_goes_on_without_a_host_that_is_cut_off(self):
        flags = ["--hosts=node01:2,node02:1,node03:1", "--min-procs=2", "--set=cluster.strategy=hierarchical"]
        job = self.train(*flags, ENDLESS, job=self.job)
        log = Follower(job)
        log.expect("epoch 2/")
        ip("node03", "link", "set", "eth0", "down")
        self.addCleanup(ip, "node03", "link", "set", "eth0", "up")
        log.expect("warning: .*rank 3 on node03", seconds=15)
        log.goes_on(3)
        self.stop(job)

    def test_our_launcher_keeps_the_larger_side_of_a_partition_and_gets_its_files(self):
        self.out = Path(self.enterContext(tempfile.TemporaryDirectory(dir=os.environ["HOST_PRIVATE"]))) / "run"
        job = self.train("--hosts=node02:1,node03:2", "--min-procs=1", ENDLESS, job=self.job)
        log = Follower(job)
        log.expect("epoch 2/")
        self.cut()
        log.expect("warning: .*rank 0 on node02", seconds=20)
        log.goes_on(2)
        log.expect(r"(epoch \d+/.*?){5}")
        self.stop(job)
        self.assertEqual(history(self.out)[-1]["procs"], 2)
        self.assertLessEqual(len(list(self.out.glob("checkpoints/step-*"))), 4)

    def test_a_rank_that_dies_in_the_middle_of_a_message_holds_up_nobody(self):
        for host in "node02", "node03":
            shaping = ["tc", "-n", host, "qdisc", "add", "dev", "eth0", "root", "tbf", "rate", "200mbit", "burst", "32kb"]
            subprocess.run([*shaping, "latency", "50ms"], check=True, timeout=30)
            self.addCleanup(subprocess.run, ["tc", "-n", host, "qdisc", "del", "dev", "eth0", "root"], check=True, timeout=30)
        wide = ["--set=model.layers=[flatten, {linear: 1024}, tanh, {linear: 10}]", "--set=train.log_every=1"]
        job = self.train("--hosts=node01,node02,node03", "--min-procs=2", *wide, ENDLESS, job=self.job)
        log = Follower(job)
        for rank in 1, 2:
            log.expect(r"training with 3 processes.*?step \d+: loss")
            time.sleep(0.05)
            os.kill(job.pid_of(rank), signal.SIGKILL)
            log.expect("going on from memory .* with 2 ranks", seconds=10)
        job.process.terminate()
        self.assertNotIn("resuming", job.finish(75))

    def test_a_discovered_host_gets_the_state_and_then_takes_over(self):
        script, available = self.discovery()
        job = self.train(ENDLESS, "--discovery-script", script, "--min-procs=1", job=self.job)
        log = Follower(job)
        log.expect("epoch 2/")
        available.write_text("node02:1\n")
        log.expect("with 2 ranks; rank 1 on node02 got the state from rank 0")
        log.goes_on(1)
        self.stop(job)

    def test_a_job_that_cannot_regroup_is_restarted_for_a_new_host_and_without_a_lost_one(self):
        script, available = self.discovery()
        folds = ["--set=data.validation=", "--set=train.folds=2"]
        job = self.train(ENDLESS, *folds, "--discovery-script", script, "--min-procs=1", job=self.job)
        log = Follower(job)
        log.expect("epoch 2/")
        available.write_text("node01:1\nnode02:1\n")
        log.expect(r"the hosts have changed.*?resuming after step.*?training with 2 processes(.*?epoch \d+/){3}")
        ip("node02", "link", "set", "eth0", "down")
        self.addCleanup(ip, "node02", "link", "set", "eth0", "up")
        log.expect("rank 1 on node02", seconds=15)
        log.expect(r"with 1 rank on node01.*?resuming after step(.*?epoch \d+/){2}")
        job.process.terminate()
        self.assertNotIn("from memory", job.finish(75))
        lines = history(self.out)
        self.assertEqual([procs for procs, _ in groupby(line["procs"] for line in lines)], [1, 2, 1])
        self.assertEqual([line["step"] for line in lines], [lines[0]["step"] * (n + 1) for n in range(len(lines))])
        self.assertEqual(len({line["rows"] for line in lines}), 1)

    def test_the_majority_of_a_partition_goes_on_and_the_rest_joins_when_it_heals(self):
        def rank(number, host):
            place = f"LOCKSTEP_RANK={number} LOCKSTEP_WORLD_SIZE=3 LOCKSTEP_COORDINATOR=node02:29777"
            command = (
                f"{place} LOCKSTEP_HEARTBEAT_TIMEOUT=3s {LOCKSTEP} train {self.job} --out {self.out} --min-procs=1 {ENDLESS}"
            )
            return self.start("sh", "-c", f'exec ssh {host} "{MARK}=${MARK} {command}"')

        ranks = [rank(0, "node02"), rank(1, "node03"), rank(2, "node03")]
        ranks[0].expect("epoch 2/")
        self.partition("add")
        try:
            log = Follower(ranks[1])
            log.goes_on(2)
            log.expect(r"(epoch \d+/.*?){5}")
            self.assertNotIn("going on", ranks[0].output())
        finally:
            self.partition("del")
        log.goes_on(3)
        (self.out / "STOP").touch()
        for job in ranks:
            job.finish(75)
        self.assert_as_if_unbroken(ENDLESS)

    def test_slurm_is_not_left_waiting_for_a_frozen_rank(self):
        flags = ["--min-procs=2", "--set=train.epochs=6"]
        job = self.train(*flags, under=["srun", "-N3", "-n3"], job=self.job)
        job.expect("step 100:")
        os.kill(job.pid_of(1), signal.SIGSTOP)
        self.assertRegex(job.finish(None, seconds=60), "(?s)going on from memory.*the model is in")
        self.assert_as_if_unbroken(flags[1])
