#!/usr/bin/env -S sh -c 'exec "$(dirname "$0")/../../python" "$0" "$@"'
"""Packs the GPU tests, the parity check and the speed benchmark for a machine with PyTorch but no Java and no network.

The archive holds a Java runtime, Lockstep and libtorch's binding, but borrows libtorch itself. See docs/gpu.md.
"""

import argparse
import gzip
import shutil
import subprocess
import sys
import tempfile
import zipfile
from fnmatch import fnmatch
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
CORE = ROOT / "lockstep-core"
NAME = "lockstep-gpu-check"
MOST_BYTES = 60_000_000
FASHION = Path("/usr/share/datasets/fashion-mnist")
IMAGES = 2_000
MODULES = "java.instrument,java.management,java.naming,java.sql,jdk.management,jdk.net,jdk.unsupported"
SCRIPTS = [
    "bin/lockstep",
    "checks/common.py",
    "checks/parity.py",
    "benchmarks/speed.py",
    "benchmarks/workloads.py",
    "LICENSE",
    "NOTICE",
]
UNUSED_JARS = [
    "dnnl-*",
    "mkl-*",
    "openblas-*",
    "pytorch-*-linux-x86_64.jar",
    "netty-tcnative-boringssl-*",
    "jetty-*",
    "kafka-*",
    "lockstep-kafka-*",
    "tokenizers-*",
    "prometheus-*",
]
TEST_JARS = ["junit-*", "opentest4j-*", "assertj-*", "apiguardian-*", "pytorch-*-gpu.jar", "cuda-*"]
UNUSED_ENTRIES = [
    "*/libtorch*.so",
    "*/libc10*.so",
    "*/libgomp*",
    "*/libjnitorch_cuda.so",
    "org/bytedeco/pytorch/linux-*/include/*",
    "libduckdb_java.so_[!l]*",
    "libduckdb_java.so_linux_arm64",
    "*.dll",
    "*.jnilib",
    "com/sun/jna/*/*.a",
    "*libzstd-jni*",
    "*snappyjava*",
    "*liblz4-java*",
]
OWN_CODECS = ["linux/amd64/libzstd-jni*", "*/Linux/x86_64/libsnappyjava.so", "*/linux/amd64/liblz4-java.so"]


def run(*command: str | Path) -> None:
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=1800)
    if done.returncode:
        sys.exit(f"{done.stdout[-3000:]}\n{command[0]} exited with {done.returncode}")


def matches(name: str, patterns: list[str]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)


def jars(scratch: Path) -> list[Path]:
    """The command's, the tests', and the binding for GPUs, whose build of libtorch is downloaded just for that."""
    run(ROOT / "lockstep", "--version")
    maven = "mvn", "-B", "-q", "-Dquick", "-pl", CORE.name
    run(*maven, "test-compile")
    run(*maven, "-Dlockstep.gpu=installed", "dependency:build-classpath", f"-Dmdep.outputFile={scratch}/class-path")
    built = ROOT / "lockstep-cli/target"
    of_command, of_tests = (map(Path, (folder / "class-path").read_text().split(":")) for folder in (built, scratch))
    return [
        built / "lockstep-cli.jar",
        *(jar for jar in of_command if not matches(jar.name, UNUSED_JARS)),
        *(jar for jar in of_tests if matches(jar.name, TEST_JARS) and not jar.name.endswith("x86_64.jar")),
    ]


def repack(jar: Path, home: Path) -> None:
    """Without compression, which the archive's own would otherwise not improve on. The binding is loaded from native/."""
    with zipfile.ZipFile(jar) as source, zipfile.ZipFile(home / "lib" / jar.name, "w") as target:
        for entry in source.namelist():
            if matches(entry, UNUSED_ENTRIES) and not matches(entry, OWN_CODECS):
                continue
            if fnmatch(entry, "org/bytedeco/*/libjni*.so"):
                (home / "native" / Path(entry).name).write_bytes(source.read(entry))
                # Lockstep looks for it here before it starts.
                target.writestr(entry.replace("-gpu/", "/"), b"")
            else:
                target.writestr(entry, source.read(entry))


def compile_own(home: Path, scratch: Path) -> None:
    run(
        "javac",
        "--release=17",
        "-Xlint:all,-path",
        "-Werror",
        "-cp",
        f"{home}/lib/*",
        "-d",
        scratch / "own",
        *HERE.glob("*.java"),
    )
    include = Path(shutil.which("javac") or "javac").resolve().parents[1] / "include"
    gcc = "gcc", "-shared", "-fPIC", "-O2", "-Wall", "-Werror", f"-I{include}", f"-I{include}/linux"
    run(*gcc, HERE / "newer_torch.c", "-o", home / "native/libnewer_torch.so")
    (scratch / "manifest").write_text("Premain-Class: BorrowedLibtorch\n")
    run("jar", "-c", "-f", home / "lib/bundle.jar", "-m", scratch / "manifest", "-C", scratch / "own", ".")


def sample_images(folder: Path) -> None:
    if not FASHION.exists():
        sys.exit("Fashion-MNIST is missing: apt-get install dataset-fashion-mnist")
    folder.mkdir()
    for name, length in ("train-images-idx3-ubyte.gz", 16 + 784 * IMAGES), ("train-labels-idx1-ubyte.gz", 8 + IMAGES):
        with gzip.open(FASHION / name) as whole:
            (folder / name).write_bytes(gzip.compress(whole.read(length)))


def pack(archive: Path, most_bytes: int) -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        home = scratch / NAME
        for folder in "lib", "native", "bin", "checks", "benchmarks":
            (home / folder).mkdir(parents=True)
        for jar in jars(scratch):
            repack(jar, home)
        compile_own(home, scratch)
        run("jlink", "--add-modules", MODULES, "--no-header-files", "--no-man-pages", "--strip-debug", "--output", home / "jre")
        shutil.copytree(CORE / "target/test-classes", home / "tests/classes")
        shutil.copytree(CORE / "src/test/resources", home / "lockstep-core/src/test/resources")
        sample_images(home / "fashion-mnist")
        for script in SCRIPTS:
            shutil.copy(ROOT / script, home / script)
        shutil.copy(HERE / "check.py", home)
        draft = scratch / archive.name
        run("tar", "-c", "-I", "xz -T0 --x86 --lzma2=preset=2", "-f", draft, "-C", scratch, NAME)
        size = draft.stat().st_size
        if size > most_bytes:
            sys.exit(f"the bundle has {size:,} bytes, and may have {most_bytes:,}")
        archive.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(draft, archive)
    print(f"{archive}: {size / 1e6:.1f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("archive", nargs="?", type=Path, default=ROOT / f"target/{NAME}.tar.xz")
    parser.add_argument("--most-bytes", type=int, default=MOST_BYTES, help="fail above this size (default: %(default)s)")
    args = parser.parse_args()
    pack(args.archive, args.most_bytes)
