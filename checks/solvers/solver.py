"""solver.c on the Python client: solver.py A B STEPS. It first sends what must be refused, and prints each refusal."""

import sys
from collections.abc import Mapping

from lockstep_client import Refused, Simulation

a, b, steps = float(sys.argv[1]), float(sys.argv[2]), int(sys.argv[3])
bad: list[Mapping[str, list[float]]] = [{"v": [0, 0, 0]}, {"u": [0]}, {"u": [0, float("nan"), 0]}]
with Simulation([a, b]) as simulation:
    for fields in bad:
        try:
            simulation.send(1, fields)
            simulation.flush()
        except Refused as refusal:
            print(refusal)
    for step in [*range(steps), 0]:
        simulation.send(step, {"u": [a + b * step + i for i in range(3)]})
