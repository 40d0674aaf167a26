"""Parameter servers as real processes that get killed."""

import os
import signal

from running import JobTest, history

JOB = "--set=train={epochs: 2, batch_size: 50}", "--set=model.layers=[flatten, {linear: 10}]", "--set=checkpoint.every_steps=30"
ENDLESS = "--set=train.epochs=100000"


class ServerFailureTest(JobTest):
    def test_the_job_outlives_a_killed_asynchronous_worker_and_resumes_after_a_killed_server(self):
        self.env["LOCKSTEP_HEARTBEAT_TIMEOUT"] = "5s"
        flags = ["--procs=2", "--ps=1", "--evaluator", "--distribute_strategy=ps", "--max-restarts=1", "--set=train.log_every=10"]
        job = self.train(*JOB, "--set=train.epochs=6", *flags)
        job.expect("step 40:")
        os.kill(job.pid_of(2), signal.SIGKILL)
        job.expect(r"(?s)ps 0 \(rank 2\) on \S+ was killed.*resuming after step [1-9].*step \d+0:")
        os.kill(job.pid_of(1), signal.SIGKILL)
        self.assertRegex(job.finish(), r"worker 0 has sent nothing.*The others take over its rows")

        lines = history(self.out)
        self.assertEqual([(line["step"], line["rows"]) for line in lines], [(120 * epoch, 6000) for epoch in range(1, 7)])
        self.assertEqual(lines[-1]["procs"], 1)
        self.assertIn('"step":720', (self.out / "evaluation.jsonl").read_text())

    def replace_by_fifo(self, name: str) -> None:
        os.mkfifo(self.folder / "fifo")
        (self.folder / "fifo").replace(self.out / name)

    def test_a_chief_that_is_stuck_in_a_listener_fails_with_its_stack(self):
        job = self.train(*JOB, ENDLESS, "--ps=1", "--set=cluster.step_timeout=4s")
        job.expect("epoch 1/")
        self.replace_by_fifo("history.jsonl")
        self.assertRegex(job.finish(1, seconds=40), r"(?s)the chief has made no progress for 4.0 s.*HistoryFile.afterEpoch")

    def test_a_job_that_is_suspended_as_a_whole_goes_on(self):
        """The evaluator bears four heartbeat timeouts."""
        self.env["LOCKSTEP_HEARTBEAT_TIMEOUT"] = "3s"
        job = self.train(*JOB, ENDLESS, "--ps=1", "--evaluator")
        job.expect("epoch 1/")
        job.suspend(12, job.pid_of(0))
        epochs = len(history(self.out))
        job.expect(f"epoch {epochs + 3}/")
        job.process.terminate()
        job.finish(75)
