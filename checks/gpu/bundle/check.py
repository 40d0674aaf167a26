#!/usr/bin/env python3
"""Does Lockstep work on this machine's GPUs? Run it with a Python that has PyTorch, NumPy, PyArrow and safetensors.

The last line is the verdict, and comes within ten minutes. The exit status is 0 for a pass on a real GPU, 1 for a failure,
and 3 if all that ran has passed but that was no real GPU, or not every stage.
"""

import argparse
import contextlib
import importlib.util
import os
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

HOME = Path(__file__).resolve().parent
STARTED = time.monotonic()
SECONDS = 570
PASSED, FAILED, UNPROVEN = 0, 1, 3
NEEDED = ["torch", "numpy", "pyarrow", "safetensors"]
RELEASES = ["2.10", "2.11", "2.12"]  # The binding is the first one's, and newer_torch.c fits it to the others.
STAGES = ["binding", "command", "gpu-tests", "nccl-tests", "parity", "speed"]
# In a process of its own, so that a driver which hangs meets a deadline.
SURVEY = """
import torch
count = torch.cuda.device_count() if torch.cuda.is_available() else 0
print(torch.__version__, *map(torch.cuda.get_device_name, range(count)), sep="|")
"""
ONE_JOB = """
import sys, tempfile, pathlib, common
with tempfile.TemporaryDirectory() as folder:
    common.write_images(pathlib.Path(folder, "train.parquet"), *common.fashion(200))
    job = common.image_job(["flatten", {"linear": 10}], {"type": "sgd", "lr": 0.05}, epochs=2, batch_size=20)
    first, last = (epoch["loss"] for epoch in common.train(job, pathlib.Path(folder), f"--procs 2 --device {sys.argv[1]}"))
print(f"the loss of two ranks went from {first:.2f} to {last:.2f}")
sys.exit(not last < first)
"""


@dataclass(frozen=True)
class Stage:
    name: str
    seconds: float
    command: list[str]


def torch_folder() -> Path:
    spec = importlib.util.find_spec("torch")
    assert spec and spec.origin
    return Path(spec.origin).parent


def environment(scratch: Path, release: str) -> dict[str, str]:
    """pip keeps libtorch in the package and NVIDIA's libraries beside it; conda links to the prefix, which has all."""
    torch = torch_folder()
    lib = (torch / "lib/libtorch.so").resolve().parent
    bindings = ["torch", "torch_gloo", *(["torch_nccl"] if (lib / "libtorch_cuda.so").exists() else [])]
    libraries = [HOME / "native/libjnijavacpp.so", lib / "libtorch.so", *(HOME / f"native/libjni{it}.so" for it in bindings)]
    preloaded = [] if release == RELEASES[0] else [HOME / "native/libnewer_torch.so"]
    search = [lib, HOME / "native", *torch.parent.glob("nvidia/*/lib"), *os.environ.get("LD_LIBRARY_PATH", "").split(":")]
    options = [
        os.environ.get("JAVA_TOOL_OPTIONS", ""),
        f'"-javaagent:{HOME}/lib/bundle.jar={":".join(map(str, libraries + preloaded))}"',
        f'"-Duser.home={scratch}"',
    ]
    return os.environ | {
        "JAVA_HOME": str(HOME / "jre"),
        "JAVA_TOOL_OPTIONS": " ".join(options),
        "LD_LIBRARY_PATH": ":".join(str(folder) for folder in search if folder),
        "LD_PRELOAD": " ".join([*(library.name for library in preloaded), os.environ.get("LD_PRELOAD", "")]).strip(),
        "LOCKSTEP": str(HOME / "bin/lockstep"),
        "LOCKSTEP_CACHE": str(scratch / "cache"),
        "FASHION_MNIST": str(HOME / "fashion-mnist"),
        "PYTHONPATH": ":".join(filter(None, [str(HOME / "checks"), os.environ.get("PYTHONPATH")])),
        "PYTHONUNBUFFERED": "1",
    }


def tests(name: str, seconds: float, *classes: str) -> Stage:
    java = [f"{HOME}/jre/bin/java", "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", "-cp", f"{HOME}/lib/*:{HOME}/tests/classes"]
    return Stage(name, seconds, [*java, "RunTests", *(f"dev.lockstep.{each}" for each in classes)])


def stages(gpus: int, real: bool) -> list[Stage]:
    """The times that they are due add up to less than SECONDS, so that one which hangs leaves the others their turn."""
    parity = [sys.executable, f"{HOME}/checks/parity.py", "--sparse"]
    speed = [sys.executable, f"{HOME}/benchmarks/speed.py", "--rounds=1", "--need", "0", "0"]
    first = [
        tests("binding", 30, "nn.LayerReferenceTest", "nn.TorchScriptTest"),
        Stage("command", 40, [sys.executable, "-c", ONE_JOB, "cuda" if gpus else "cpu"]),
    ]
    on_cpu = Stage("speed", 110, [*speed, "--flags=--device cpu", "mlp-small"])
    if gpus == 0:
        return [*first, Stage("parity", 200, [*parity, "--device cpu --procs 2", "--device cpu --procs 2 --ps 1"]), on_cpu]
    layouts = ["--device cuda --procs 2", "--device cuda --procs 2 --ps 1", f"--gpus-per-proc {min(gpus, 2)}"]
    return [
        *first,
        tests("gpu-tests", 130, "train.GpuTest", "train.GpuReducersTest"),
        tests("nccl-tests", 50, "train.NcclTest"),
        Stage("parity", 190, [*parity, *layouts]),
        Stage("speed", 110, [*speed, "--gpu", "mlp-small", "mlp-wide", "cnn"]) if real else on_cpu,
    ]


def run(command: list[str], seconds: float, variables: dict[str, str], log: Path) -> str:
    """Says what went wrong, if anything. The command is killed at the end, and its ranks then stop by themselves."""
    with open(log, "w") as output:
        process = subprocess.Popen(
            command,
            cwd=HOME / "lockstep-core",
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        return f"exit status {process.returncode}" if process.wait(seconds) else ""
    except subprocess.TimeoutExpired:
        return f"not done after {seconds:.0f} s"
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)


def lines_of(log: Path) -> list[str]:
    return [line for line in log.read_text(errors="replace").splitlines() if line and "JAVA_TOOL_OPTIONS" not in line]


def passes(stage: Stage, later: list[Stage], variables: dict[str, str], logs: Path) -> bool:
    """It may take all the time but that which the later stages are due."""
    began, log = time.monotonic(), logs / f"{stage.name}.log"
    left = max(0, STARTED + SECONDS - began)
    seconds = min(left, max(stage.seconds, left - sum(each.seconds for each in later)))
    trouble = run(stage.command, seconds, variables, log)
    print(f"{stage.name}: {f'FAILED, {trouble}' if trouble else 'passed'} ({time.monotonic() - began:.0f} s)")
    for line in lines_of(log)[-(25 if trouble else 3 if stage.name == "speed" else 1) :]:
        print(f"    {line[:300]}")
    sys.stdout.flush()
    return not trouble


def check(args: argparse.Namespace, scratch: Path) -> tuple[int, str]:
    missing = [name for name in NEEDED if not importlib.util.find_spec(name)]
    if missing:
        return FAILED, f"FAILED: {sys.executable} lacks {', '.join(missing)}"
    logs = args.logs.resolve()
    logs.mkdir(parents=True, exist_ok=True)
    trouble = run([sys.executable, "-c", SURVEY], 60, dict(os.environ), logs / "survey.log")
    if trouble:
        return FAILED, f"FAILED: PyTorch cannot list the GPUs ({trouble}); see {logs}/survey.log"
    version, *cards = lines_of(logs / "survey.log")[-1].split("|")
    release = ".".join(version.split(".")[:2])
    if release not in RELEASES:
        return FAILED, f"FAILED: this is PyTorch {version}, and the bundle fits only {', '.join(RELEASES)}"
    real = bool(cards) and not args.simulated
    hardware = ", ".join(cards) if real else "two simulated GPUs" if args.simulated else "the CPU"
    print(f"PyTorch {version}, on {hardware}. The logs are in {logs}", flush=True)
    offered = stages(2 if args.simulated else len(cards), real)
    chosen = [stage for stage in offered if stage.name in args.only]
    if not chosen:
        return FAILED, f"FAILED: {', '.join(args.only)} cannot run on {hardware}"
    # The command would first try to archive its classes, with files that are not here.
    (HOME / "lib/lockstep.jsa.tried").touch()
    variables = environment(scratch, release)
    failed = [stage.name for at, stage in enumerate(chosen) if not passes(stage, chosen[at + 1 :], variables, logs)]
    if failed:
        return FAILED, f"FAILED on {hardware}: {', '.join(failed)}"
    names = ", ".join(stage.name for stage in chosen)
    if not real:
        return UNPROVEN, f"NO GPU: {names} passed on {hardware}, which shows nothing about a real GPU"
    if chosen != offered:
        return UNPROVEN, f"INCOMPLETE: only {names} ran on {hardware}, and passed"
    return PASSED, f"PASSED on {hardware}" + (
        "" if len(cards) > 1 else "; NCCL between GPUs needs a second card, and did not run"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--logs", type=Path, default=HOME / "logs", help="a folder for each stage's output")
    parser.add_argument("--only", nargs="+", choices=STAGES, default=STAGES, help="run just these stages")
    parser.add_argument("--simulated", action="store_true", help="it runs under a checkout's checks/gpu/with-simulated --peer")
    with tempfile.TemporaryDirectory() as folder:
        status, verdict = check(parser.parse_args(), Path(folder))
    print(f"{verdict} ({time.monotonic() - STARTED:.0f} s)")
    sys.exit(status)
