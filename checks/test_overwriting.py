"""A run folder holds one whole model, however the job that overwrites it ends."""

import resource
import shutil
import signal
import subprocess
import tempfile
import unittest
from pathlib import Path

from overwriting import Overwriting


class OverwritingTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.job = Overwriting(Path(cls.enterClassContext(tempfile.TemporaryDirectory())), rows=1000, buckets=100_000)

    def test_a_kill_after_each_rename_of_the_models_files(self):
        moments = [number for number, change in enumerate(self.job.changes, 1) if change.startswith("rename model.")]
        found = set()
        for number in moments:
            self.assertEqual(self.job.start(crash_after=number).wait(120), -signal.SIGKILL)
            found.add(self.job.check())
        self.assertEqual(found, {"old", "new"})

    def test_a_model_that_does_not_fit_on_the_disk_leaves_the_old_run_as_it_was(self):
        old, run = self.job.folder / "old", self.job.run
        shutil.rmtree(run)
        shutil.copytree(old, run)
        done = subprocess.run(
            [*self.job.command, "--set=checkpoint.enabled=false"],
            cwd=self.job.folder,
            capture_output=True,
            text=True,
            timeout=120,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20)),
        )
        self.assertRegex(done.stderr, r"cannot write \S*model.safetensors")
        self.assertEqual(done.returncode, 1)
        subprocess.run(["diff", "--recursive", "--exclude=logs", old, run], check=True)
