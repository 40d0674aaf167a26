"""A job that overwrites another's run folder, to kill at any moment and then check."""

import os
import random
import shutil
import subprocess
import time
from pathlib import Path

from running import LOCKSTEP

JOB = """
data: {train: rows.csv, label: y, columns: {user: {type: category, hash_buckets: %d}}}
model: {hidden: [16]}
train: {epochs: 2, batch_size: 500}
checkpoint: {keep: 1}
cluster: {replicas: 1}
"""


class Overwriting:
    """The new job differs from the old only in its rate, so the old checkpoints would fit it."""

    def __init__(self, folder: Path, rows: int, buckets: int) -> None:
        self.folder = folder
        self.run = folder / "run"
        self.log = folder / "changes"
        chance = random.Random(0)
        lines = ["user,x,y", *(f"u{chance.randrange(900)},{chance.gauss(row % 2, 1):.4f},{row % 2}" for row in range(rows))]
        (folder / "rows.csv").write_text("\n".join(lines))
        (folder / "few.csv").write_text("\n".join(lines[:6]))
        (folder / "job.yaml").write_text(JOB % buckets)
        source = Path(__file__).with_name("crash.c")
        subprocess.run(["gcc", "-shared", "-fPIC", "-o", folder / "crash.so", source], check=True, timeout=60)
        self.command: list[str | Path] = [
            LOCKSTEP,
            "train",
            "job.yaml",
            "--out",
            self.run,
            "--overwrite",
            "--set=optimizer.lr=0.01",
        ]

        self.call(LOCKSTEP, "train", "job.yaml", "--out", self.run)
        self.old = self.predictions()
        self.run.rename(folder / "old")
        started = time.monotonic()
        process = self.start()
        assert process.wait(300) == 0, (folder / "output").read_text()
        self.seconds = time.monotonic() - started
        self.changes = self.log.read_text().splitlines()
        self.new = self.predictions()
        self.unbroken = (self.run / "model.safetensors").read_bytes()
        assert self.old != self.new

    def call(self, *command: str | Path) -> str:
        env = os.environ | {"LOCKSTEP_CACHE": str(self.folder / "cache")}
        done = subprocess.run(command, cwd=self.folder, env=env, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return done.stderr

    def predictions(self) -> str:
        self.call(LOCKSTEP, "predict", self.run, "few.csv", "--out", "answers.csv")
        return (self.folder / "answers.csv").read_text()

    def start(self, crash_after: int = 0) -> subprocess.Popen[bytes]:
        """Starts the new job in a copy of the old one's folder, with nothing staged."""
        for each in (self.run, self.folder / "cache"):
            shutil.rmtree(each, ignore_errors=True)
        shutil.copytree(self.folder / "old", self.run)
        self.log.write_text("")
        env = {
            "LOCKSTEP_CACHE": str(self.folder / "cache"),
            "LD_PRELOAD": str(self.folder / "crash.so"),
            "CRASH_UNDER": f"{self.run}/",
            "CRASH_LOG": str(self.log),
            "CRASH_AFTER": str(crash_after),
        }
        with (self.folder / "output").open("w") as output:
            return subprocess.Popen(self.command, cwd=self.folder, env=os.environ | env, stdout=output, stderr=output)

    def check(self) -> str:
        """After a kill: a model loads, and --resume ends as the unbroken job did. Returns which model it was."""
        found = self.predictions()
        assert found in (self.old, self.new), found
        said = self.call(*self.command, "--resume")
        assert (self.run / "model.safetensors").read_bytes() == self.unbroken, said
        left = [each.name for each in self.run.rglob("*") if each.name.startswith(".") or each.suffix == ".next"]
        assert set(left) == {".lockstep.lock"}, left
        return "old" if found == self.old else "new"
