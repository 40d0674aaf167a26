"""Training on a topic of a real broker: kills on every layout, idleness, serving, and a broker that dies.

It needs the broker that `mvn verify` leaves in lockstep-kafka/target.
"""

import http.client
import json
import random
import signal
import subprocess
import tempfile
from pathlib import Path

import torch
from running import LOCKSTEP, ROOT, Job, JobTest, history, until
from safetensors.torch import load_file

BUILT = ROOT / "lockstep-kafka/target"
BATCH = 8
ROUND = 50 * BATCH
RATE = 2**-6

# Each record has a row of the table to itself, and nothing else learns. The loss's slope is 1 or -1, so a row
# moves by the same amount each time that its record is trained on.
COUNTING = f"""
model: {{type: mlp, hidden: [], embedding_dim: 1, freeze: [deep]}}
loss: l1
task: regression
optimizer: {{type: sgd, lr: {RATE}}}
"""
TOPIC = """
data:
  train: kafka://{address}/{topic}
  label: y
  columns: {{id: {{type: category, min_count: 1}}}}
  kafka:
    batch_wait: 1h
    properties:
      security.protocol: SASL_PLAINTEXT
      sasl.mechanism: PLAIN
      sasl.jaas.config: org.apache.kafka.common.security.plain.PlainLoginModule required
        username="{user}" password="${{env:PASSWORD}}";
train: {{batch_size: {batch}, tensorboard: false}}
"""
LAYOUTS = [
    "--replicas 2",
    "--replicas 1",
    "--replicas 2",
    "--procs 3",
    "--replicas 1",
    "--ps 1 --replicas 2",
    "--replicas 3",
    "--ps 1 --procs 2 --distribute-strategy ps",
    "--replicas 1",
    "--replicas 2",
]


class Broker:
    def __init__(self, folder: Path) -> None:
        assert (BUILT / "class-path").exists(), "run mvn verify first"
        self.file = folder / "records"
        class_path = f"{BUILT}/test-classes:{(BUILT / 'class-path').read_text().strip()}"
        flags = "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"
        self.process = subprocess.Popen(
            ["java", *flags, "-cp", class_path, "dev.lockstep.kafka.internal.LocalBroker", folder],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.address, self.user, self.password = self.answer("ready").split()[1:]

    def answer(self, word: str) -> str:
        assert self.process.stdout
        return next(line for line in self.process.stdout if line.startswith(word))

    def ask(self, line: str) -> None:
        print(line, file=self.process.stdin, flush=True)
        self.answer("ok")

    def send(self, topic: str, partition: int, ids: range) -> None:
        self.file.write_text("".join(json.dumps(record(each)) + "\n" for each in ids))
        self.ask(f"send {topic} {partition} {self.file}")

    def kill(self) -> None:
        with self.process:
            self.process.kill()


def record(number: int) -> dict[str, object]:
    return {"id": f"r{number}", "y": number % 2}


class KafkaTest(JobTest):
    broker: Broker

    @classmethod
    def setUpClass(cls) -> None:
        cls.broker = Broker(Path(cls.enterClassContext(tempfile.TemporaryDirectory())))
        cls.addClassCleanup(cls.broker.kill)

    def job_on(self, topic: str, partitions: int, more: str) -> Path:
        broker = self.broker
        broker.ask(f"create {topic} {partitions}")
        self.env["PASSWORD"] = broker.password
        job = self.folder / "job.yaml"
        job.write_text(TOPIC.format(address=broker.address, topic=topic, user=broker.user, batch=BATCH) + more)
        return job

    def saved_step(self) -> int:
        return max((int(each.name.split("-")[1]) for each in self.out.glob("checkpoints/step-*")), default=0)

    def await_step(self, job: Job, step: int) -> None:
        until(lambda: job.process.poll() is not None or self.saved_step() >= step, 120, job.output, pause=0.002)
        self.assertIsNone(job.process.poll(), job.output())

    def test_each_record_is_trained_on_once_through_ten_kills(self) -> None:
        records = ROUND * (len(LAYOUTS) + 1)
        (self.folder / "all.jsonl").write_text("".join(json.dumps(record(each)) + "\n" for each in range(records)))
        table = self.folder / "table.yaml"
        data = "data: {train: all.jsonl, label: y, columns: {id: {type: category, min_count: 1}}}\n"
        table.write_text(data + "train: {epochs: 1, batch_size: 4096}" + COUNTING)
        first = self.folder / "first"
        self.train(job=table, out=first).finish()
        job = self.job_on("kills", 2, "checkpoint: {every_steps: 7}" + COUNTING)
        always = "--resume", f"--set=model.init={first}"
        chance = random.Random(0)

        for number, layout in enumerate([*LAYOUTS, None]):
            cut = number * ROUND + chance.randrange(ROUND)
            self.broker.send("kills", 0, range(number * ROUND, cut))
            self.broker.send("kills", 1, range(cut, (number + 1) * ROUND))
            if layout:
                step = self.saved_step() + chance.randrange(5, 40)
                running = self.train(*always, *layout.split(), job=job)
                self.await_step(running, step)
                running.kill()
                self.assertEqual("leaves 1 rank with none" in running.output(), layout == "--procs 3")
        ending = "--set=data.kafka.until=idle", "--set=data.kafka.idle=1s"
        output = self.train(*always, *ending, "--procs", 2, job=job).finish()

        self.assertIn(f"the run has trained on {records:,} records\n", output)
        self.assertEqual(sum(line["rows"] for line in history(self.out)), records)
        before, after = (load_file(each / "model.safetensors") for each in (first, self.out))
        [name] = [name for name in before if len(before[name]) > records]
        [slope] = [value for key, value in before.items() if key != name and key.endswith("weight")]
        times = (after[name] - before[name]).abs().flatten() / (RATE / BATCH * slope.abs().item())
        torch.testing.assert_close(times[-records:], torch.ones(records), atol=0.05, rtol=0)

    def predict(self, address: str) -> float:
        connection = http.client.HTTPConnection(address, timeout=60)
        self.addCleanup(connection.close)
        body = json.dumps({"dataframe_records": [{"id": "r1"}]})
        connection.request("POST", "/invocations", body, {"Content-Type": "application/json"})
        return float(json.load(connection.getresponse())["predictions"][0]["prediction"])

    def test_serve_follows_an_idle_job_until_a_signal_and_until_the_broker_dies(self) -> None:
        """It kills the broker, so its name sorts last."""
        job = self.job_on("live", 1, "model: {type: mlp, hidden: [4]}\ntask: regression\ncheckpoint: {every: 200ms}\n")
        flags = "--resume", "--set=data.kafka.sample=80", "--set=data.kafka.model_every=200ms"
        self.broker.send("live", 0, range(80))
        running = self.train(*flags, "--verbose", "--ps", 1, job=job)
        running.expect("wrote the model")
        self.await_step(running, 10)
        server = self.start(LOCKSTEP, "serve", self.out, "--port=0")
        address = server.expect(r"at http://(\S+)\n")[1]
        earlier = self.predict(address)

        self.broker.send("live", 0, range(80))
        until(lambda: self.predict(address) != earlier, 60, running.output, pause=0.1)
        self.await_step(running, 20)
        running.process.send_signal(signal.SIGTERM)
        output = running.finish(status=75)

        self.assertIn("--resume", output)
        saved = load_file(max(self.out.glob("checkpoints/step-*")) / "model.safetensors")
        model = load_file(self.out / "model.safetensors")
        torch.testing.assert_close({name: model[name] for name in saved}, saved, atol=0, rtol=0)
        for file in [running.log, *self.out.rglob("*")]:
            self.assertFalse(file.is_file() and self.broker.password.encode() in file.read_bytes(), file)

        running = self.train(*flags, "--set=data.kafka.timeout=3s", job=job)
        running.expect("training with")
        self.broker.kill()
        self.assertIn(f"the brokers at {self.broker.address} have not answered", running.finish(status=1, seconds=30))
