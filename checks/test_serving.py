"""`lockstep serve` as a process: real clients, retraining into its folder, TorchScript, and SIGTERM."""

import http.client
import json
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import torch
from running import LOCKSTEP, ROOT, JobTest, until

SECRET = "open-sesame"
ROW = {"size": 1.5, "id": 2**63 + 1, "city": "Oslo"}


class Picky(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.head = torch.nn.Linear(1, 3)

    def forward(self, numbers, categories):
        assert self.training or not bool((categories[:, 1] == 0).any() and (categories[:, 0] != 0).any()), "unknown city"
        return self.head(numbers)


class ServingTest(JobTest):
    def setUp(self):
        super().setUp()
        rows = [f"{i % 7 / 2},{2**63 + i % 4},{['Oslo', 'Tromsø'][i % 2]},{'abc'[i % 3]}\n" for i in range(120)]
        (self.folder / "train.csv").write_text("size,id,city,y\n" + "".join(rows))
        self.job = self.folder / "job.yaml"
        self.job.write_text("data: {train: train.csv, label: y, columns: {id: category}}\ntrain: {epochs: 1}\n")

    def serve(self, *flags):
        server = self.start(LOCKSTEP, "serve", "run", "--port=0", *flags, env={"LOCKSTEP_SERVE_TOKEN": SECRET})
        self.address = server.expect(r"at http://(\S+)\n")[1]
        return server

    def call(self, path, row=None):
        connection = http.client.HTTPConnection(self.address, timeout=60)
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {SECRET}"}
        connection.request("POST" if row else "GET", path, row and json.dumps({"instances": [row]}), headers)
        with connection.getresponse() as response:
            found = response.status, response.read().decode()
        connection.close()
        return found

    def test_real_clients_read_predicts_answers_and_no_request_fails_while_it_retrains_or_drains(self):
        (self.folder / "new.csv").write_text(f"size,id,city\n0.1,{2**63 + 1},Tromsø\n,{2**63 + 2},Bergen\n99,7,\n")
        self.train(job=self.job).finish()
        server = self.serve("--drain-delay=2s")
        self.assertEqual(server.listening(), {"127.0.0.1"})
        self.start(LOCKSTEP, "predict", "run", "new.csv", "--out=answers.csv", "--all-probabilities").finish()
        clients = [ROOT / "checks/onnx-python", ROOT / "checks/serving_clients.py", self.address, "run", "new.csv", "answers.csv"]
        self.start(*clients, env={"LOCKSTEP_SERVE_TOKEN": SECRET}).finish(seconds=900)

        answers, enough = set(), threading.Event()

        def ask():
            while not enough.wait(0.01):
                answers.add(self.call("/invocations", ROW))

        with ThreadPoolExecutor() as pool:
            asking = pool.submit(ask)
            try:
                self.train("--overwrite", "--set=train.epochs=2", job=self.job).finish()
                until(lambda: len(answers) > 1, 60, server.output)
                server.process.send_signal(signal.SIGTERM)
                until(lambda: self.call("/ping")[0] == 503, 60, server.output)
            finally:
                enough.set()
        asking.result()
        self.assertEqual([status for status, _ in answers], [200, 200], answers)
        self.assertNotRegex(server.finish(), f"warning|{SECRET}")

    def test_a_script_needs_trust_and_its_failure_stays_in_the_log(self):
        torch.jit.script(Picky()).save(self.folder / "net.pt")
        self.train("--set=model={type: torchscript, path: net.pt}", job=self.job).finish()
        self.assertIn("--trust", self.start(LOCKSTEP, "serve", "run", "--port=0").finish(2))
        server = self.serve("--trust")
        status, body = self.call("/invocations", ROW | {"city": "Bergen"})
        self.assertEqual((status, json.loads(body)["message"]), (500, "internal error; the server's log has the cause"))
        self.assertIn("unknown city", server.output())
        self.assertEqual(self.call("/invocations", ROW)[0], 200)
