"""Real ssh, Slurm, MPI and torchrun, on three test hosts:

HOSTS=3 EXTRA_PACKAGES='openmpi-bin mpich' checks/with-slurm checks/python -m unittest discover checks/cluster
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from parity import SHUFFLED_ROWS, TOLERANCE, shuffled_job
from running import LOCKSTEP, MARK, ROOT, JobTest, error, history, until
from searches import search, trials
from studies import STEPS, c_solver, report, study

PRIVATE = Path(os.environ["HOST_PRIVATE"])
ENDLESS = "--set=train.epochs=100000"
OPEN_MPI = ["mpirun.openmpi", "--allow-run-as-root", "--bind-to", "none", "-x", MARK, "--host", "node01,node02", "-n", 2]
LAUNCHERS = {
    "srun": ["srun", "-N2", "-n2"],
    "Open MPI": OPEN_MPI,
    "MPICH": ["mpiexec.mpich", "-launcher", "ssh", "-hosts", "node01,node02", "-n", 2],
    "torchrun": [sys.executable, "-m", "torch.distributed.run", "--no-python", "--nproc-per-node=2"],
}


def sh(*command):
    return subprocess.run([str(word) for word in command], check=True, stdout=subprocess.PIPE, text=True, timeout=120).stdout


def agents():
    return [line for line in sh("ps", "-eo", "args").splitlines() if "agent.jar" in line]


class HostTest(JobTest):
    @classmethod
    def setUpClass(cls):
        """A recommender with sparse tables, and where one worker takes it."""
        cls.oracle = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        cls.job = cls.oracle / "job.yaml"
        cls.job.write_text(json.dumps(shuffled_job(cls.oracle, sparse=True)))
        sh(LOCKSTEP, "train", cls.job, "--replicas=1", "--out", cls.oracle / "run")

    def tearDown(self):
        self.doCleanups()
        until(lambda: not agents(), 15, lambda: f"left over: {agents()}")

    def assert_parity(self, procs, out=None):
        out = out or self.out
        self.assertEqual([(line["procs"], line["rows"]) for line in history(out)], 2 * [(procs, SHUFFLED_ROWS)])
        halfway = min(self.oracle.glob("run/checkpoints/step-*"))
        self.assertLess(error(out, self.oracle / "run", halfway), TOLERANCE)

    def go_private(self):
        """Moves the job, the run folder and the caches to where only node01 sees them."""
        folder = Path(self.enterContext(tempfile.TemporaryDirectory(dir=PRIVATE))) / "it's $(a) `b`; c"
        folder.mkdir()
        for name in "job.yaml", "train.parquet":
            shutil.copy(self.oracle / name, folder)
        self.folder, self.job, self.out = folder, folder / "job.yaml", folder / "run"
        self.env = {"LOCKSTEP_CACHE": str(PRIVATE / "cache")}

    def mount(self, host, *arguments):
        sh("ssh", host, "mount", *arguments)
        self.addCleanup(sh, "ssh", host, "umount", "-l", arguments[-1])

    def link(self, host, state):
        sh("ip", "-n", host, "link", "set", "eth0", state)

    def test_ssh_ships_the_job_the_data_and_the_class_path(self):
        self.go_private()
        for hidden in ROOT, Path.home() / ".m2":
            self.mount("node02", "-t", "tmpfs", "tmpfs", hidden)
        output = self.train("--hosts=node02:1,node01:2", job=self.job).finish()
        self.assertRegex(output, r"sending \d{2,3} files \(\d\d\d\.\d MB\) to node02")
        self.assert_parity(3)
        self.assertIn("epoch 2/2", (self.out / "logs/rank-2.log").read_text())
        self.assertNotIn("sending", self.train("--hosts=node01,node02", "--overwrite", job=self.job).finish())

    def test_a_remote_rank_zero_returns_its_files_and_resumes_from_ours(self):
        self.go_private()
        self.train("--hosts=node02,node03", "--set=train.epochs=1", job=self.job).finish()
        self.assertIn("resuming after step 11", self.train("--hosts=node03,node02", "--resume", job=self.job).finish())
        self.assert_parity(2)

    def test_a_search_on_other_hosts_returns_its_best_model_and_a_job_that_runs_here(self):
        self.go_private()
        command = LOCKSTEP, "tune", search(self.folder), "--out"
        self.start(*command, self.out, "--hosts=node02,node03", "--set=tune.trials=2").finish()
        self.assertIn("resuming after 2 trials", self.start(*command, self.out, "--hosts=node03,node02", "--resume").finish())
        alone, again = self.folder / "alone", self.folder / "again"
        self.start(*command, alone).finish()
        self.assertEqual(trials(self.out), trials(alone))
        self.train(job=self.out / "best-job.yaml", out=again).finish()
        self.assertEqual(*((run / "model.safetensors").read_bytes() for run in (self.out, again)))

    def test_our_launcher_through_both_mpis(self):
        self.go_private()
        for program in "mpirun.openmpi", "mpiexec.mpich":
            with self.subTest(program):
                flags = ["--launcher=mpi", f"--launcher-program={program}", "--hosts=node01,node02", "--overwrite"]
                self.train(*flags, job=self.job).finish()
                self.assert_parity(2)

    def test_other_launchers(self):
        for name, launcher in LAUNCHERS.items():
            with self.subTest(name):
                output = self.train(under=launcher, job=self.job, out=self.folder / name).finish()
                self.assert_parity(2, self.folder / name)
                self.assertEqual(output.count("epoch 2/2"), 1)
                self.assertIn("epoch 2/2", (self.folder / name / "logs/rank-1.log").read_text())

    def test_a_bad_job_and_a_stop_are_reported_once_under_srun(self):
        output = self.train("--set=train.epoch=2", under=LAUNCHERS["srun"], job=self.job).finish(2)
        self.assertEqual(output.count("lockstep: "), 1, output)
        job = self.train(ENDLESS, under=LAUNCHERS["srun"], job=self.job)
        job.expect("epoch 2/")
        os.kill(job.pid_of(1), signal.SIGTERM)
        self.assertEqual(job.finish(75).count("To go on: "), 1)

    def test_an_oar_node_file(self):
        (self.folder / "nodes").write_text("node01\nnode01\nnode02\nnode02\n")
        self.env["OAR_NODEFILE"] = str(self.folder / "nodes")
        self.train(job=self.job).finish()
        self.assert_parity(2)

    def test_a_batch_script_is_one_process_and_is_told_so(self):
        script = f"{LOCKSTEP} train {self.job} --out {self.out}"
        self.start("sbatch", "--wait", "-N2", "-n4", "--output=batch.log", "--wrap", script).finish()
        self.assertIn("put srun in front", (self.folder / "batch.log").read_text())
        self.assert_parity(1)

    def test_an_interactive_shell_starts_steps_that_are_one_job_and_commands_that_are_one_process(self):
        train = f"{LOCKSTEP} train {self.job} --out"
        typed = f"srun --overlap -n2 {train} step; {train} typed; sbatch --wait -n1 --wrap '{train} batch'; echo ended $?; exit\n"
        (self.folder / "keys").write_text(typed)
        terminal = "script -qfc 'srun -N2 -n2 --pty bash --norc' /dev/null < <(cat keys; sleep 300)"
        job = self.start("bash", "-c", terminal)
        self.assertEqual(job.expect(r"ended (\d+)")[1], "0")
        # An srun that is killed before it has ended keeps its nodes from later tests.
        until(lambda: not sh("squeue", "--noheader"), 30, lambda: sh("squeue"))
        self.assertIn("put srun in front", job.output())
        for name, procs in ("step", 2), ("typed", 1), ("batch", 1):
            self.assert_parity(procs, self.folder / name)

    def test_a_rank_needs_the_token_in_a_shared_run_folder_and_is_known_to_lack_one_in_a_private_folder(self):
        def rank(number, out, *more):
            place = f"LOCKSTEP_RANK={number}", "LOCKSTEP_WORLD_SIZE=2", "LOCKSTEP_COORDINATOR=node01:2222"
            return self.train(*more, under=["ssh", f"node0{number + 1}", *place], job=self.job, out=out)

        first = rank(0, self.out, "--start-timeout=3m")
        until(lambda: list(self.out.glob(".lockstep-token-*")), 60, first.output)
        self.assertIn("rank 0 has another token", rank(1, self.folder / "other", "--start-timeout=1s").finish(1))
        rank(1, self.out).finish()
        self.assertNotIn("without a token", first.finish())
        self.assert_parity(2)

        private = PRIVATE / "unshared"
        self.addCleanup(shutil.rmtree, private)
        outputs = [job.finish() for job in [rank(0, private), rank(1, private)]]
        self.assertIn("rank 1 on node02 joined without a token", outputs[0])

    def test_the_example_batch_script(self):
        (self.folder / "lockstep").symlink_to(LOCKSTEP)
        self.env["PATH"] = f"{self.folder}:{os.environ['PATH']}"
        job = self.start("sbatch", "--wait", ROOT / "examples/cluster/train.sbatch", self.job, self.out)

        def state():
            return sh("squeue", "--long") + sh("sinfo", "-Nl") + "".join(log.read_text() for log in self.folder.glob("slurm-*"))

        until(lambda: job.process.poll() is not None, 150, state)
        job.finish()
        self.assert_parity(2)

    def test_tf_config_with_a_loopback_name_a_docker_bridge_and_other_interface_names(self):
        hosts = self.folder / "hosts"
        hosts.write_text("127.0.0.1 localhost\n127.0.1.1 node02\n10.77.0.3 node03\n")
        self.mount("node02", "--bind", hosts, "/etc/hosts")
        for host in "node02", "node03":
            sh("ip", "-n", host, "link", "add", "docker0", "up", "type", "bridge")
            self.addCleanup(sh, "ip", "-n", host, "link", "del", "docker0")
            sh("ip", "-n", host, "addr", "add", "172.17.0.1/16", "dev", "docker0")
        for old, new in ("eth0", "ens5"), ("ens5", "eth0"):
            rename = f"ip -n node03 link set {old} down && ip -n node03 link set {old} name {new} up"
            (sh if old == "eth0" else lambda *command: self.addCleanup(sh, *command))("sh", "-c", rename)
        cluster = {"chief": ["node02:2222"], "worker": ["node02:2223", "node03:2222"]}
        tasks = [("node02", "chief", 0), ("node02", "worker", 0), ("node03", "worker", 1)]
        configs = [
            (host, json.dumps({"cluster": cluster, "task": {"type": kind, "index": index}})) for host, kind, index in tasks
        ]
        for job in [self.train(under=["ssh", host, f"TF_CONFIG='{config}'"], job=self.job) for host, config in configs]:
            job.finish()
        self.assert_parity(3)
        self.assertIn("at 10.77.0.2", self.start(LOCKSTEP, "doctor", "--hosts=node02:2,node03").finish())

    def test_five_roles_run_from_tf_config_and_a_token_file_alone(self):
        (self.folder / "token").write_text("secret-of-this-test\n")
        cluster = {"worker": ["node01:2222", "node02:2222", "node03:2222"], "ps": ["node02:2223", "node03:2223"]}
        jobs = []
        for kind, addresses in cluster.items():
            for index, address in enumerate(addresses):
                config = json.dumps({"cluster": cluster, "task": {"type": kind, "index": index}})
                under = ["ssh", address.split(":")[0], f"TF_CONFIG='{config}'", f"LOCKSTEP_TOKEN_FILE={self.folder}/token"]
                jobs.append(self.train("--set=data.validation=train.parquet", under=under, job=self.job))
        outputs = [job.finish() for job in jobs]
        self.assert_parity(2)
        self.assertIn('"task":{"type":"evaluator","index":0}', outputs[1])
        self.assertNotIn("secret-of", "".join(outputs))
        self.assertEqual(
            [json.loads(line)["step"] for line in (self.out / "evaluation.jsonl").read_text().splitlines()], [11, 22]
        )

    def test_a_studys_solvers_run_as_slurm_jobs_and_feed_two_hosts(self):
        solver = c_solver(self.folder) | {"scheduler": "slurm", "options": ["--nodelist=node03"]}
        file = study(self.folder, solver, simulations=5, buffer="fifo")
        self.start(LOCKSTEP, "study", file, "--out", self.out, "--hosts=node01,node02").finish()
        self.assertEqual(report(self.out)["samples_by_uses"], {"1": 5 * STEPS})
        jobs = sh("squeue", "--noheader", "--states=all", "--format=%j %N").splitlines()
        self.assertLessEqual({f"lockstep-{id} node03" for id in range(5)}, set(jobs))

    def test_a_java_main_gets_its_arguments_as_plain_text(self):
        self.go_private()
        (self.folder / "Echo.java").write_text("""
            public class Echo {
              public static void main(String[] words) throws Exception {
                try (var world = dev.lockstep.comm.Communicator.join()) {
                  String note = java.nio.file.Files.readString(java.nio.file.Path.of("note"));
                  System.out.println(world.rank() + "/" + world.size() + java.util.List.of(words) + System.getenv("V") + note);
                }
              }
            }""")
        (self.folder / "note").write_text("!")
        sh("javac", "-cp", (ROOT / "lockstep-core/target/classes"), "-d", self.folder / "classes", self.folder / "Echo.java")
        words = ["$(touch x); 'é'", "--procs", "*"]
        command = [LOCKSTEP, "run", "--class-path=classes"]
        output = self.start(*command, "--hosts=node01,node02", "--env=V=`a b`", "--ship=note", "Echo", *words).finish()
        for rank in 0, 1:
            self.assertIn(f"{rank}/2[{', '.join(words)}]`a b`!", output)
        self.assertIn("1/2[]null!", self.start("srun", "-N1", "-n2", "-w", "node01", *command, "Echo").finish())

    def test_remote_ranks_get_nccls_settings_and_the_library_path_but_not_this_hosts_gpus(self):
        (self.folder / "Env.java").write_text("""
            public class Env {
              public static void main(String[] names) {
                System.out.println(java.util.Arrays.stream(names).map(System::getenv).toList());
              }
            }""")
        sh("javac", "-d", self.folder / "classes", self.folder / "Env.java")
        given = {"NCCL_DEBUG": "WARN", "LD_LIBRARY_PATH": "/opt/cuda/lib", "CUDA_VISIBLE_DEVICES": "3"}
        self.env |= given
        output = self.start(LOCKSTEP, "run", "--class-path=classes", "--hosts=node02,node03", "Env", *given).finish()
        self.assertEqual(output.count("[WARN, /opt/cuda/lib, null]"), 2, output)

    def test_hierarchical_moves_fewer_bytes_between_hosts(self):
        def crossed():
            counters = json.loads(sh("ip", "-n", "node02", "-j", "-s", "link", "show", "eth0"))[0]["stats64"]
            return counters["rx"]["bytes"] + counters["tx"]["bytes"]

        moved = {}
        for strategy in "collective", "ess":
            before = crossed()
            self.train(
                "--hosts=node01:2,node02:2", "--set=train.epochs=1", f"--set=cluster.strategy={strategy}", "--overwrite"
            ).finish()
            moved[strategy] = crossed() - before
        print(f"bytes between the hosts: {moved}")
        self.assertLess(moved["ess"], 0.75 * moved["collective"])

    def test_an_unreachable_host_is_named_in_time(self):
        self.link("node03", "down")
        self.addCleanup(self.link, "node03", "up")
        output = self.train("--hosts=node01,node02,node03", "--start-timeout=5s").finish(1, seconds=20)
        self.assertIn("cannot start processes on node03", output)

    def test_a_frozen_or_killed_rank_is_named_under_every_launcher(self):
        for name, launcher in (LAUNCHERS | {"ssh": []}).items():
            for fault in signal.SIGSTOP, signal.SIGKILL:
                with self.subTest(launcher=name, fault=fault.name):
                    flags = [] if launcher else ["--hosts=node01,node02"]
                    job = self.train(ENDLESS, "--overwrite", *flags, under=launcher, job=self.job)
                    job.expect("epoch 2/")
                    os.kill(job.pid_of(1), fault)
                    start = time.monotonic()
                    job.expect(r"lockstep: (.*: )?rank 1 on node0\d", seconds=15)
                    print(f"{name}, {fault.name}: named after {time.monotonic() - start:.1f} s")
                    self.assertEqual(job.finish(None, seconds=60).count("lockstep: "), 1)

    def test_no_orphan_outlives_a_lost_connection_or_a_killed_torchrun(self):
        for launcher, flags in (LAUNCHERS["torchrun"], []), ([], ["--hosts=node01,node02"]):
            job = self.train(ENDLESS, "--overwrite", *flags, under=launcher, job=self.job)
            job.expect("epoch 2/")
            if flags:
                self.link("node02", "down")
                self.addCleanup(self.link, "node02", "up")
            job.process.kill()
            job.finish(-signal.SIGKILL)

    def test_a_full_disk_leaves_the_last_checkpoint_whole(self):
        disk = self.folder / "disk"
        disk.mkdir()
        sh("mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", disk)
        self.addCleanup(sh, "umount", disk)
        output = self.train("--checkpoint-dir", disk).finish(1)
        self.assertRegex(output, r"cannot write .*step-0*94.*No space left on device.*step-0*47\S* is whole")
        self.assertNotIn("\tat ", output)
        sh("mount", "-o", "remount,size=20m", disk)
        self.assertIn("resuming after step 47", self.train("--checkpoint-dir", disk, "--resume").finish())
