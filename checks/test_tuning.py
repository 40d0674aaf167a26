"""A search on several processes, through a kill and a signal."""

import os
import re
import signal

from running import LOCKSTEP, JobTest
from searches import TRIALS, search, trials


class TuningTest(JobTest):
    def test_a_search_goes_on_after_a_kill_and_a_signal_and_repeats_no_trial(self):
        command = LOCKSTEP, "tune", search(self.folder), "--out", self.out, "--resume"
        endless = "--procs=2", "--set=tune.trials=1000"
        killed = self.start(*command, *endless)
        killed.expect(r"(?s)(trial \d+ ended.*){2}")
        os.kill(killed.pid_of(1), signal.SIGKILL)
        before = killed.finish(1, 30)
        self.assertIn("rank 1 on", before)

        stopped = self.start(*command, *endless)
        stopped.expect(r"trial \d+ ended")
        stopped.process.send_signal(signal.SIGINT)
        between = stopped.finish(75, 30)
        self.assertRegex(between, r"stopped after trial \d+ by SIGINT")

        count = TRIALS + len(trials(self.out))
        after = self.start(*command, "--procs=2", f"--set=tune.trials={count}").finish()
        ended = re.findall(r"trial (\d+) ended", before + between + after)
        self.assertEqual(sorted(map(int, ended)), list(range(1, count + 1)))
        self.assertEqual(list(self.folder.rglob(".lockstep-draft-*")), [])

        alone = self.folder / "alone"
        self.start(*command[:3], "--out", alone, f"--set=tune.trials={count}").finish()
        self.assertEqual(trials(self.out), trials(alone))
        self.assertEqual(*((run / "model.safetensors").read_bytes() for run in (self.out, alone)))
