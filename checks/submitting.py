"""Builds spark-submit's command line for the `Steps` application in lockstep-architecture. Needs `mvn verify` first."""

import json
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUNDLE = ROOT / "lockstep-spark/target/lockstep-spark-all.jar"
SERVICES = ROOT / "lockstep-services/target/lockstep-services-spark.jar"
STEPS = "dev.lockstep.spark.steps.Steps"
TWO_EXECUTORS = "local-cluster[2,1,1024]"
SHELL_VERSION = "4.1.2"
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


def step(do: str, params: dict[str, object] | None = None, **words: object) -> str:
    encoded = {name: json.dumps(value) for name, value in (params or {}).items()}
    return "\n".join(f"{name}={value}" for name, value in ({"do": do} | words | encoded).items())


def spark_shell_home() -> Path:
    """A whole Spark distribution, as conda-forge packs it with PySpark. It is fetched the first time."""
    prefix = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / f"lockstep-spark-shell-{SHELL_VERSION}"
    if not (prefix / "pyspark/bin/spark-shell").exists():
        fetch = ["micromamba", "create", "-y", "-q", "-p", str(prefix), "-c", "conda-forge", "--no-deps"]
        subprocess.run([*fetch, f"pyspark={SHELL_VERSION}"], check=True, timeout=900)
    return prefix / "pyspark"


class Spark:
    def __init__(self, version: str = "4.3.0", jvm: str = QUICK_JVM) -> None:
        home = subprocess.run(
            [ROOT / "examples/spark/home", version], check=True, stdout=subprocess.PIPE, text=True
        ).stdout.strip()
        self.jvm = jvm
        self.env = {"SPARK_HOME": home, "SPARK_SCALA_VERSION": "2.12" if version < "4" else "2.13"}
        opens = [f"--add-opens=java.base/{each}=ALL-UNNAMED" for each in ("sun.util.calendar", "sun.nio.ch", "java.nio")]
        self.java = ["java", *opens, *jvm.split(), "-cp", f"{home}/jars/*"]

    def submit(
        self, folder: Path, master: str, *steps: str, conf: dict[str, object] | None = None, jars: Sequence[Path] = ()
    ) -> list[str]:
        classes = ROOT / "lockstep-architecture/target/test-classes"
        application = Path(shutil.make_archive(str(folder / "steps"), "zip", classes, "dev/lockstep/spark/steps"))
        usual = {"ui.enabled": "false", "log.level": "WARN", "executor.extraJavaOptions": self.jvm, "local.dir": folder}
        settings = [f"--conf=spark.{name}={value}" for name, value in (usual | (conf or {})).items()]
        flags = ["--master", master, *settings, "--jars", ",".join(map(str, [BUNDLE, *jars])), "--class", STEPS]
        return [*self.java, "org.apache.spark.deploy.SparkSubmit", *flags, str(application.rename(folder / "steps.jar")), *steps]
