"""Tests of the library inside a service, each in a JVM of its own. They need the classes of `mvn verify`."""

import os
import subprocess
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def newest_java() -> str:
    """A JDK with virtual threads: that of LOCKSTEP_NEW_JAVA_HOME, or else conda-forge's, which the first call installs."""
    cache = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"))
    home = Path(os.environ.get("LOCKSTEP_NEW_JAVA_HOME", cache / "lockstep-new-java"))
    if not (home / "bin/java").exists():
        subprocess.run(
            ["micromamba", "create", "-y", "-q", "-p", home, "-c", "conda-forge", "openjdk=25"], check=True, timeout=900
        )
    return str(home / "bin/java")


class EmbeddingTest(unittest.TestCase):
    def output_of(self, program: str, java: str, *options: str) -> str:
        libraries = (ROOT / "lockstep-cli/target/class-path").read_text().strip()
        class_path = f"{ROOT}/lockstep-core/target/test-classes:{libraries}"
        command = [java, *options, "-cp", class_path, f"dev.lockstep.programs.{program}"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300)
        self.assertEqual(done.returncode, 0, done.stderr)
        return done.stdout

    def test_a_virtual_thread_keeps_its_gradient_mode_to_itself(self) -> None:
        output = self.output_of("VirtualThreads", newest_java(), "-Djdk.virtualThreadScheduler.parallelism=2")
        expected = ["predictions that were recorded: 0", "threads without gradients: 0", "errors that were lost: 0"]
        self.assertEqual(output.splitlines(), expected)

    def test_predictions_outside_a_scope_do_not_pile_up(self) -> None:
        for java, option in [("java", "-XX:-DisableExplicitGC"), (newest_java(), "-XX:+DisableExplicitGC")]:
            with self.subTest(option):
                grown = int(self.output_of("UnscopedPredictions", java, "-Xmx256m", option))
                print(f"4,000 MB of inputs and results grew the process by {grown} MB with {option}")
                self.assertLess(grown, 800)
