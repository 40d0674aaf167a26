"""Launchers that need no second host: torchrun's agents on loopback, and the variables of Kubeflow's pods."""

import sys
from pathlib import Path

from running import JobTest, free_port, history

JOB = "--set=train={epochs: 1, batch_size: 200}", "--set=model.layers=[flatten, {linear: 10}]"


class LauncherTest(JobTest):
    def test_the_pods_of_kubeflows_trainer_are_one_job(self):
        self.env |= {"PET_NNODES": "2", "PET_NPROC_PER_NODE": "auto"}
        self.env |= {"PET_MASTER_ADDR": "127.0.0.1", "PET_MASTER_PORT": str(free_port())}
        for pod in [self.train(*JOB, under=["env", f"PET_NODE_RANK={rank}"]) for rank in (0, 1)]:
            pod.finish()
        self.assertEqual([line["procs"] for line in history(self.out)], [2])

    def test_torchruns_agents_resume_after_a_scale_up_and_after_a_node_is_replaced(self):
        # With a shared store, PyTorch 2.10's agents themselves fail to take in a new node.
        self.env["TORCH_DISABLE_SHARE_RDZV_TCP_STORE"] = "1"
        endpoint = f"--rdzv-endpoint=127.0.0.1:{free_port()}"

        def agent(address: str, hosts: bool):
            flags = ["--nnodes=1:2", "--max-restarts=3", "--rdzv-backend=c10d", endpoint, f"--local-addr={address}"]
            settings = f"--rdzv-conf=is_host={hosts},last_call_timeout=1,keep_alive_interval=1"
            torchrun = [sys.executable, "-m", "torch.distributed.run", "--no-python", *flags, settings]
            return self.train(*JOB, "--set=train.epochs=100000", "--overwrite", under=torchrun)

        # Nodes are ranked by their addresses, so each newcomer gets rank 0, and knows of no restart.
        first = agent("127.0.0.3", hosts=True)
        first.expect("epoch 2/")
        resumed = r"(?s)resuming after step [1-9].*epoch \d+/"
        second = agent("127.0.0.2", hosts=False)
        second.expect(resumed, seconds=90)
        second.kill()
        agent("127.0.0.1", hosts=False).expect(resumed, seconds=90)
        lines = history(self.out)
        self.assertEqual([line["epoch"] for line in lines], list(range(1, len(lines) + 1)))
        self.assertEqual((lines[0]["procs"], lines[-1]["procs"]), (1, 2))

    def test_our_launcher_gives_its_ranks_a_token_in_a_private_file(self):
        job = self.train(*JOB, "--set=train.epochs=100000", "--procs=2")
        job.expect("epoch 1/")
        file = Path(job.processes()[job.pid_of(1)]["LOCKSTEP_TOKEN_FILE"])
        self.assertEqual(file.stat().st_mode & 0o777, 0o600)
        seen = [Path(f"/proc/{pid}/{name}").read_text() for pid in job.processes() for name in ("cmdline", "environ")]
        self.assertNotIn(file.read_text(), "".join([*seen, job.output()]))
        self.assertEqual(job.listening(), {"127.0.0.1"})
        job.process.terminate()
        job.finish(75)
        self.assertFalse(file.exists())
