"""The bundle for GPU machines, against the CPU's PyTorch, with no JDK on the PATH and an empty home."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from running import ROOT

UNPROVEN = 3


class GpuBundleTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.archive = cls.folder / "bundle.tar.xz"
        subprocess.run([ROOT / "checks/gpu/bundle/pack.py", cls.archive], check=True, timeout=900)
        subprocess.run(["tar", "-xf", cls.archive, "-C", cls.folder], check=True, timeout=120)
        (cls.folder / "path").mkdir()
        for tool in Path("/usr/bin").iterdir():
            if not tool.name.startswith(("java", "jar", "jlink", "mvn")):
                (cls.folder / "path" / tool.name).symlink_to(tool)

    def check(self, *arguments):
        done = subprocess.run(
            [sys.executable, self.folder / "lockstep-gpu-check/check.py", *arguments],
            env={"PATH": str(self.folder / "path"), "HOME": str(self.folder), "CUDA_VISIBLE_DEVICES": ""},
            capture_output=True,
            text=True,
            timeout=600,
        )
        return done.returncode, done.stdout + done.stderr

    def test_it_fits_and_trains_but_is_no_pass_without_a_gpu(self):
        self.assertLessEqual(self.archive.stat().st_size, 60_000_000)
        status, output = self.check("--only", "binding", "command")
        self.assertEqual(status, UNPROVEN, output)
        self.assertRegex(output.splitlines()[-1], "^NO GPU: binding, command passed on the CPU")

    def test_gpu_tests_that_all_skip_are_a_failure(self):
        status, output = self.check("--simulated", "--only", "nccl-tests")
        self.assertEqual(status, 1, output)
        self.assertIn("0 passed, 0 failed", output)
