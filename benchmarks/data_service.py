#!/usr/bin/env -S sh -c 'exec "$(dirname "$0")/../checks/python" "$0" "$@"'
"""The rates of the data service and of ingest, as medians of alternating rounds. Run it after `mvn verify`, on an idle machine.

scaling      4 workers beside 1, with a pipeline that waits 20 ms a batch
throughput   one worker beside bare Flight, with batches of 4 MiB
ingest       a study's ingest from one Java client beside bare Flight, with steps of 256 KiB
"""

import argparse
import re
import statistics
import tempfile
from pathlib import Path

from running import LOCKSTEP, ROOT, Job, until

ROUNDS = 3
PROGRAMS = f"--class-path={ROOT}/lockstep-services/target/test-classes"
RATES = [LOCKSTEP, "run", PROGRAMS, "dev.lockstep.services.programs.Rates"]
JVM = (
    "-XX:+UseParallelGC -Xmn96m -Dio.netty.leakDetection.level=disabled -Dio.netty.allocator.type=pooled"  # as ./lockstep has it
)
ROWS, WIDTH = 256, 4096


def rate(folder: Path, server: list[object], *arguments: object) -> float:
    """Starts a server that writes the file `address`, and measures against it."""
    (folder / "address").unlink(missing_ok=True)
    serving = Job(server, folder, {})
    try:
        until((folder / "address").exists, 60, serving.output)
        return float(re.findall(r"rate (\S+)", Job(arguments, folder, {}).finish())[0])
    finally:
        serving.kill()


def service(folder: Path, workers: int, width: int, wait: int) -> float:
    server: list[object] = [LOCKSTEP, "data-service", "address", "--advertise=127.0.0.1", PROGRAMS, f"--procs={workers}"]
    return rate(folder, server, *RATES, "service", "address", ROWS, width, wait)


def scaling(folder: Path) -> tuple[float, float]:
    return service(folder, 4, 16, 20), service(folder, 1, 16, 20)


def throughput(folder: Path) -> tuple[float, float]:
    ours = service(folder, 1, WIDTH, 0) * WIDTH * 4
    return ours / 1e6, bare(folder, ROWS * WIDTH * 4)


def ingest(folder: Path) -> tuple[float, float]:
    values = 1 << 16
    # It lives in an internal package, so it shares the class path itself.
    classes = f"{ROOT}/lockstep-services/target/test-classes:{(ROOT / 'lockstep-cli/target/class-path').read_text()}"
    receiver = ["java", *JVM.split(), "-cp", classes, "dev.lockstep.services.internal.study.Receiver"]
    return rate(folder, [*receiver, "receive", "address", values], *receiver, "send", "address", values) / 1e6, bare(
        folder, 4 * values
    )


def bare(folder: Path, size: int) -> float:
    return rate(folder, [*RATES, "serve", "address", size], *RATES, "get", "address") / 1e6


if __name__ == "__main__":
    cases = {"scaling": (scaling, "rows/s"), "throughput": (throughput, "MB/s"), "ingest": (ingest, "MB/s")}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", default=list(cases))
    for name in parser.parse_args().cases:
        measure, unit = cases[name]
        with tempfile.TemporaryDirectory() as scratch:
            pairs = [measure(Path(scratch)) for _ in range(ROUNDS)]
        first, second = (statistics.median(side) for side in zip(*pairs, strict=True))
        print(f"{name:11}{first:.0f} against {second:.0f} {unit}: {statistics.median(a / b for a, b in pairs):.2f}x", flush=True)
