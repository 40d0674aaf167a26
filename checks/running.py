"""Starts the real command for system tests, and watches its output and its processes."""

import contextlib
import ipaddress
import json
import os
import re
import signal
import socket
import subprocess
import tempfile
import time
import unittest
import uuid
from collections.abc import Callable, Sequence
from pathlib import Path

from safetensors.torch import load_file

ROOT = Path(__file__).resolve().parent.parent
LOCKSTEP = ROOT / "lockstep"
EXAMPLE = ROOT / "examples/fashion-mnist.yaml"
PUBLIC = ROOT.parent / "shared/data"
ADULT = "age workclass fnlwgt education years marital occupation relationship race sex gain loss hours country income"
MARK = "LOCKSTEP_TEST_JOB"
RANK_VARIABLES = ["LOCKSTEP_RANK", "RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "SLURM_PROCID"]


def until(condition: Callable[[], object], seconds: float, what: Callable[[], str], pause: float = 0.02) -> None:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            raise AssertionError(f"not within {seconds} s: {what()}")
        time.sleep(pause)


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as server:
        return int(server.getsockname()[1])


def history(run: Path, *without: str) -> list[dict]:
    lines = [json.loads(line) for line in (run / "history.jsonl").read_text().splitlines()]
    return [{key: value for key, value in line.items() if key not in without} for line in lines]


def error(run: Path, oracle: Path, start: Path) -> float:
    """As in parity.py: the distance from the oracle's weights, as a share of how far training moved them."""
    found, expected, first = (load_file(each / "model.safetensors") for each in (run, oracle, start))
    off, moved = (sum((other[name] - expected[name]).square().sum().item() for name in expected) for other in (found, first))
    return (off / moved) ** 0.5


class Job:
    """A command, and all processes that inherit its mark. Only those are ever signalled."""

    def __init__(self, command: Sequence[object], folder: Path, env: dict[str, str]) -> None:
        self.mark = uuid.uuid4().hex
        self.log = folder / f"output-{self.mark}"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [str(word) for word in command],
                cwd=folder,
                env=os.environ | env | {MARK: self.mark},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
                # A shell's background jobs, such as CI, start with SIGINT ignored.
                preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
            )

    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def expect(self, pattern: str, seconds: float = 180) -> re.Match[str]:
        until(lambda: self.process.poll() is not None or re.search(pattern, self.output()), seconds, self.output)
        found = re.search(pattern, self.output())
        assert found, f"{pattern} is not in: {self.output()}"
        return found

    def finish(self, status: int | None = 0, seconds: float = 300) -> str:
        """A status of None stands for any failure."""
        until(lambda: self.process.poll() is not None, seconds, self.output)
        code = self.process.returncode
        assert code != 0 if status is None else code == status, f"status {code}: {self.output()}"
        until(lambda: not self.processes(), 10, lambda: f"left over: {list(self.processes())}")
        return self.output()

    def processes(self) -> dict[int, dict[str, str]]:
        found = {}
        for entry in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                text = (entry / "environ").read_text(errors="replace")
                if f"{MARK}={self.mark}" in text:
                    found[int(entry.name)] = dict(each.partition("=")[::2] for each in text.split("\0"))
        return found

    def pid_of(self, rank: int) -> int:
        [pid] = [
            pid
            for pid, variables in self.processes().items()
            if next((variables[name] for name in RANK_VARIABLES if name in variables), None) == str(rank)
            and Path(f"/proc/{pid}/exe").resolve().name == "java"
        ]
        return pid

    def suspend(self, seconds: float, last: int, *others: "Job") -> None:
        """Stops all processes for a while, as a scheduler that preempts does. One goes on a moment after the others."""
        pids = [last, *(pid for job in (self, *others) for pid in job.processes() if pid != last)]
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)
        time.sleep(seconds)
        for pid in pids[1:]:
            os.kill(pid, signal.SIGCONT)
        time.sleep(0.5)
        os.kill(last, signal.SIGCONT)

    def listening(self) -> set[str]:
        """The addresses at which its processes take connections."""
        sockets = set()
        for pid in self.processes():
            for descriptor in Path(f"/proc/{pid}/fd").glob("*"):
                with contextlib.suppress(OSError):
                    sockets.add(os.readlink(descriptor))
        rows = [line.split() for table in ("tcp", "tcp6") for line in Path("/proc/net", table).read_text().splitlines()]
        found = set()
        for row in rows:
            if row[3] == "0A" and f"socket:[{row[9]}]" in sockets:
                packed = bytes.fromhex(row[1].split(":")[0])
                address = ipaddress.ip_address(b"".join(packed[at : at + 4][::-1] for at in range(0, len(packed), 4)))
                found.add(str(getattr(address, "ipv4_mapped", None) or address))
        return found

    def kill(self) -> None:
        for pid in self.processes():
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.process.wait()


class JobTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.out = self.folder / "run"
        self.env = {"TMPDIR": str(self.folder)}

    def start(self, *command: object, env: dict[str, str] | None = None) -> Job:
        job = Job(command, self.folder, self.env | (env or {}))
        self.addCleanup(job.kill)
        return job

    def train(self, *flags: object, under: Sequence[object] = (), job: Path = EXAMPLE, out: Path | None = None) -> Job:
        return self.start(*under, LOCKSTEP, "train", job, "--out", out or self.out, *flags)
