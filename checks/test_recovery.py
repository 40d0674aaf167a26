"""Real processes on one host that go on from memory when one is killed or frozen, or joins."""

import os
import re
import signal

from recovering import ENDLESS, Follower, RecoveringTest
from running import LOCKSTEP, ROOT, free_port, history, until

NO_CHECKPOINTS = "--set=checkpoint.enabled=false"


class RecoveryTest(RecoveringTest):
    def launch(self, *flags):
        return self.train("--procs=3", "--min-procs=2", *flags, job=self.job)

    def rank(self, rank, *flags, least=2, out=None):
        """As a launcher that knows nothing of Lockstep would start it."""
        self.port = getattr(self, "port", None) or free_port()
        place = {"LOCKSTEP_RANK": str(rank), "LOCKSTEP_WORLD_SIZE": "3", "LOCKSTEP_COORDINATOR": f"127.0.0.1:{self.port}"}
        return self.start(LOCKSTEP, "train", self.job, "--out", out or self.out, f"--min-procs={least}", *flags, env=place)

    def test_our_launcher_outlives_rank_0_replaces_it_and_outlives_a_frozen_rank(self):
        flags = [ENDLESS, "--set=train.average_weights=0.9"]
        job = self.launch(*flags)
        log = Follower(job)
        log.expect("epoch 2/")
        survivor = job.pid_of(1)
        os.kill(job.pid_of(0), signal.SIGKILL)
        log.expect(r"warning: rank 0 on \S+ was killed by SIGKILL")
        log.goes_on(2)
        log.expect(r"with 3 ranks; rank 2 on \S+ got the state from rank 0.*?step \d+: loss")
        os.kill(job.pid_of(2), signal.SIGSTOP)
        log.expect(r"warning: rank 1 on \S+ is frozen")
        log.goes_on(2)
        self.assertEqual(job.pid_of(1), survivor)
        self.assertEqual(job.listening(), {"127.0.0.1"})
        job.process.terminate()
        self.assertNotIn("resuming", job.finish(75))
        self.assert_as_if_unbroken(*flags)

    def test_with_no_checkpoints_and_no_restarts_the_rest_finish_the_model(self):
        flags = ["--set=train={epochs: 12, batch_size: 60, log_every: 10, early_stopping: {patience: 20}}"]
        job = self.launch(*flags, NO_CHECKPOINTS, "--max-restarts=0")
        Follower(job).expect("epoch 2/")
        os.kill(job.pid_of(0), signal.SIGKILL)
        self.assertRegex(job.finish(), "(?s)was killed.*no restart left.*with 2 ranks.*kept the best weights.*the model is in")
        self.assertEqual((history(self.out)[0]["procs"], history(self.out)[-1]["procs"]), (3, 2))
        self.assert_as_if_unbroken(*flags)

    def test_another_rank_saves_the_model_when_rank_0_dies_after_training(self):
        flags = ["--set=train.epochs=2"]
        job = self.launch(*flags, NO_CHECKPOINTS, "--max-restarts=0")
        job.expect("step 10:")
        first = job.pid_of(0)
        until((self.out / "model.json").exists, 60, job.output, pause=0.001)
        os.kill(first, signal.SIGKILL)
        self.assertRegex(job.finish(), "(?s)rank 0 .* was killed.*the report is in")
        self.assertTrue((self.out / "report.html").exists())
        self.assert_as_if_unbroken(*flags)

    def test_rank_0_saves_once_when_another_rank_dies_meanwhile(self):
        job = self.train("--procs=2", "--min-procs=1", job=self.job)
        job.expect("step 10:")
        other = job.pid_of(1)
        until((self.out / "model.json").exists, 60, job.output, pause=0.001)
        os.kill(other, signal.SIGKILL)
        self.assertEqual(job.finish().count("the report is in"), 1)

    def test_ranks_that_each_hold_a_part_go_back_to_the_checkpoint_and_say_so(self):
        flags = [ENDLESS, "--set=cluster={shard_optimizer: true, compression: powersgd, powersgd_rank: 4}"]
        job = self.launch(*flags)
        log = Follower(job)
        log.expect("step 350:")
        survivor = job.pid_of(1)
        os.kill(job.pid_of(0), signal.SIGKILL)
        log.expect(r"each rank holds a part of .*?resuming after step \d*00,.*?training with 2 processes")
        stopped = log.expect(r"resuming after step (\d+),.*?training with 3 processes")
        shown = re.findall(r"step (\d+): loss", job.output()[: stopped.start()])
        self.assertGreaterEqual(int(stopped[1]), int(shown[-1]), "a join must cost no step")
        self.assertEqual(job.pid_of(1), survivor)
        log.expect("epoch ")
        job.process.terminate()
        job.finish(75)
        self.assert_every_step_once()
        refused = self.train("--procs=2", "--min-procs=1", *flags, NO_CHECKPOINTS, job=self.job, out=self.folder / "other")
        self.assertIn("going on without a lost rank needs checkpoints", refused.finish(2))

    def test_too_few_ranks_with_no_checkpoints_end_the_job(self):
        job = self.train("--procs=2", "--min-procs=2", "--max-restarts=0", ENDLESS, NO_CHECKPOINTS, job=self.job)
        job.expect("epoch 2/")
        os.kill(job.pid_of(1), signal.SIGKILL)
        output = job.finish(1)
        self.assertEqual(len(re.findall(r"rank 1 on \S+ was killed", output)), 1)
        self.assertIn("no checkpoints, so it cannot start again", output)

    def test_a_majority_outlives_a_frozen_rank_0_which_joins_again_as_does_a_newcomer(self):
        ranks = [self.rank(rank, ENDLESS) for rank in range(3)]
        ranks[0].expect("epoch 2/")
        ranks[0].process.send_signal(signal.SIGSTOP)
        log = Follower(ranks[1])
        log.expect(r"warning: .*rank 0 on \S+ has sent nothing for 3 s")
        log.goes_on(2)
        ranks[0].process.send_signal(signal.SIGCONT)
        log.goes_on(3)
        ranks[2].process.kill()
        log.goes_on(2)
        newcomer = self.rank(2, ENDLESS)
        log.expect(r"with 3 ranks; rank 2 on \S+ got the state from rank 0.*?step \d+: loss")
        self.assertEqual(ranks[1].listening() | newcomer.listening(), {"127.0.0.1"})
        self.assertEqual((self.out / ".lockstep-ranks").stat().st_mode & 0o777, 0o600)
        newcomer.process.terminate()
        for job in ranks[0], ranks[1], newcomer:
            self.assertNotIn("resuming", job.finish(75))
        self.assertEqual(["To go on" in job.output() for job in (ranks[0], ranks[1], newcomer)], [False, True, False])
        self.assertFalse((self.out / ".lockstep-ranks").exists())
        self.assertEqual(list(self.out.rglob("earlier-*")), [])
        self.assert_as_if_unbroken(ENDLESS)

    def test_a_new_rank_0_neither_resumes_nor_replaces_an_earlier_run_that_it_alone_sees(self):
        flags = ["--set=train.epochs=6", "--set=cluster.shard_optimizer=true"]
        own = self.folder / "own"
        self.train(*flags, "--set=optimizer.lr=0.5", job=self.job, out=own).finish()
        earlier = (own / "model.safetensors").read_bytes()
        self.env["LOCKSTEP_TOKEN_FILE"] = str(self.folder / "token")
        (self.folder / "token").touch(0o600)
        (self.folder / "token").write_text(32 * "t")
        ranks = [self.rank(rank, *flags, out=own if rank else self.out) for rank in range(3)]
        ranks[0].expect("epoch 1/")
        ranks[0].process.kill()
        self.assertRegex(ranks[1].finish(), "(?s)held an earlier run.*starts afresh")
        self.assertEqual(next(own.glob("earlier-*/model.safetensors")).read_bytes(), earlier)
        self.out = own
        self.assert_as_if_unbroken(*flags)

    def test_a_minority_does_not_go_on(self):
        ranks = [self.rank(rank, ENDLESS, least=1) for rank in range(3)]
        ranks[0].expect("epoch 2/")
        for job in ranks[1:]:
            job.process.send_signal(signal.SIGSTOP)
        for job in ranks[1:]:
            job.process.kill()
        output = ranks[0].finish(1, seconds=20)
        self.assertIn("Of 3 ranks, no majority is within reach", output)
        self.assertNotIn("going on", output)

    def test_a_program_of_the_users_own_goes_on_inside_fit(self):
        classes = self.folder / "classes"
        class_path = f"{ROOT}/lockstep-core/target/classes"
        self.start("javac", "-cp", class_path, "-d", classes, ROOT / "checks/LosingARank.java").finish()
        output = self.start(LOCKSTEP, "run", "--procs=3", "--min-procs=2", "--class-path", classes, "LosingARank", "1").finish()
        unbroken = self.start(LOCKSTEP, "run", "--class-path", classes, "LosingARank", "-1").finish()
        self.assertEqual(len(re.findall("^started", output, re.M)), 3)
        self.assertEqual(len(re.findall("^heard of the step", output, re.M)), 2)
        self.assertEqual(sorted(re.findall(r"^met as rank (\d) of 2", output, re.M)), ["0", "1"])
        for fit in 1, 2:
            found, [expected] = (re.findall(rf"^fit {fit}: loss (\S+)", text, re.M) for text in (output, unbroken))
            self.assertEqual(found, 2 * found[:1])
            self.assertAlmostEqual(float(found[0]), float(expected), 4)
