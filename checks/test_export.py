"""Exported models in ONNX's own checker and in ONNX Runtime for Python. `mvn verify` makes the models."""

import subprocess
import unittest

from running import ROOT

ARCHITECTURES = ["ensemble", "mlp", "wide_deep", "deepfm", "dcn", "dlrm", "mmoe", "folds", "images"]


class ExportTest(unittest.TestCase):
    def check(self, module):
        models = sorted((ROOT / module / "target/exports").glob("*.onnx"))
        self.assertTrue(models, "run mvn verify first")
        command = [ROOT / "checks/onnx-python", ROOT / "checks/onnx_answers.py", *models]
        done = subprocess.run(command, capture_output=True, text=True, timeout=900)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def test_every_architecture_answers_as_predict_does_for_many_rows_one_or_none(self):
        errors = self.check("lockstep-cli")
        print(errors)
        for name in ARCHITECTURES:
            self.assertRegex(errors, rf"(?m)^{name}: ")

    def test_every_layer_passes_the_checker(self):
        self.check("lockstep-core")
