"""The data service and its readers as real processes. The programs are lockstep-services' tests', so `mvn verify` comes first."""

import json
import os
import signal

from running import LOCKSTEP, ROOT, JobTest, until
from submitting import SERVICES, Spark, step

PROGRAMS = f"--class-path={ROOT}/lockstep-services/target/test-classes"
MODES = "SLICES", "SHARED", "ROUND_ROBIN", "INDEPENDENT"


class DataServiceTest(JobTest):
    def serve(self, file, *flags):
        return self.start(LOCKSTEP, "data-service", file, "--advertise=127.0.0.1", PROGRAMS, *flags)

    def read(self, flags, *arguments):
        return self.start(LOCKSTEP, "run", PROGRAMS, *flags, "dev.lockstep.services.programs.ReadIds", *arguments)

    def ids(self, output):
        lines = [json.loads(line) for line in output.splitlines() if line.startswith('["')]
        return {(file, mode, rank): sum(batches, []) for file, mode, rank, batches in lines}

    def test_both_sides_with_every_reading_mode(self):
        sides = {"compute": "--dispatchers=1", "training": "--dispatchers=2"}
        services = [self.serve(side, f"--dispatcher-side={side}", count, "--procs=2") for side, count in sides.items()]
        ids = self.ids(self.read(["--procs=2", "--start-timeout=3m"], 95, 0, ",".join(MODES), *sides).finish())
        self.assertEqual(json.loads((self.folder / "training").read_text())["workers_per_dispatcher"], 1)
        for side in sides:
            for mode in MODES:
                copies = 2 if mode == "INDEPENDENT" else 1
                self.assertEqual(sorted(ids[side, mode, 0] + ids[side, mode, 1]), sorted(copies * list(range(95))), (side, mode))
            self.assertEqual(ids[side, "ROUND_ROBIN", 1][:6], [5, 6, 7, 8, 9, 15])
        for service in services:
            service.process.terminate()
            service.finish()
        self.assertFalse((self.folder / "compute").exists())

    def test_a_killed_worker_loses_no_id_and_the_service_goes_on_to_a_job_that_stops_it(self):
        service = self.serve("service.json", "--procs=2")
        reader = self.read([], 1000, 60, "SHARED", "service.json")
        reader.expect("reading")
        os.kill(service.pid_of(0), signal.SIGKILL)
        service.expect("a data worker .* was killed")
        reader.expect("returning")
        until(lambda: reader.process.poll() is not None, 5, reader.output)
        self.assertEqual(sorted(self.ids(reader.finish())["service.json", "SHARED", 0]), list(range(1000)))

        self.train("--set=train.epochs=1", "--data-service=service.json", "--stop-data-service").finish()
        service.finish(seconds=15)
        self.train("--set=train.epochs=1", out=self.folder / "local").finish()
        self.assertEqual((self.out / "model.safetensors").read_bytes(), (self.folder / "local/model.safetensors").read_bytes())

    def test_a_service_on_one_host_listens_on_loopback_and_outlives_a_suspension(self):
        self.env["LOCKSTEP_HEARTBEAT_TIMEOUT"] = "3s"
        service = self.start(LOCKSTEP, "data-service", "service.json", PROGRAMS, "--procs=1")
        reader = self.read([], 200, 60, "SHARED", "service.json")
        reader.expect("reading")
        self.assertEqual(service.listening(), {"127.0.0.1"})
        service.suspend(4, service.process.pid, reader)
        self.assertEqual(sorted(self.ids(reader.finish())["service.json", "SHARED", 0]), list(range(200)))
        service.process.terminate()
        self.assertNotIn("warning", service.finish())

    def test_the_service_and_the_trainers_as_two_spark_jobs(self):
        spark = Spark()
        command = spark.submit(
            self.folder, "local[4]", step("serve-and-train", file=self.folder / "service.json"), jars=[SERVICES]
        )
        job = self.start(*command, env=spark.env | {"SPARK_LOCAL_IP": "127.0.0.1", "LOCKSTEP_ADVERTISE": "127.0.0.1"})
        self.assertIn("rows: [100, 100]", job.finish())
