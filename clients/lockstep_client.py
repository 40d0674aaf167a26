"""Sends a solver's time steps to a Lockstep study. Copy this file; it needs pyarrow with Flight, and numpy.

    with Simulation(parameters) as simulation:
        for step in range(steps):
            simulation.send(step, {"temperature": solve(step)})

Steps that come quickly travel together, so a refusal may be raised by a later call. Sending waits while the buffers are full.
"""

import json
import os
import struct
import time
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike
from pyarrow import flight

MESSAGE_BYTES = 1 << 20
MOST_FRAME_BYTES = 64 << 20
HELD_SECONDS = 0.05


class Refused(Exception):
    """The study has not taken a call, or one of its steps."""


class Simulation:
    """A study that starts a solver sets the variables that stand in for the optional arguments."""

    def __init__(self, parameters: Sequence[float], address: str = "", token_file: str = "", id: int | None = None) -> None:
        self._id = int(os.environ["LOCKSTEP_SIMULATION"]) if id is None else id
        self._heading = struct.pack(f"<qi{len(parameters)}d", self._id, len(parameters), *parameters)
        self._token = Path(token_file or os.environ["LOCKSTEP_TOKEN_FILE"]).read_bytes().strip()
        self._timeout = 60
        with _connect(address or os.environ["LOCKSTEP_INGEST"]) as first:
            answer = json.loads(self._call(first, "open"))
        self._timeout, self._whole = answer["timeout"], answer["whole_simulations"]
        self._ranks = [_connect(each) for each in answer["addresses"]]
        self._gathered = [bytearray() for _ in self._ranks]
        self._flushed_at = 0.0

    def send(self, step: int, fields: Mapping[str, ArrayLike]) -> None:
        """Steps count from 0, and each has all the study's fields."""
        parts = [struct.pack("<ii", step, len(fields))]
        for name, values in fields.items():
            flat = np.asarray(values, "<f4").ravel()
            parts += [struct.pack("<i", len(name.encode())), name.encode(), struct.pack("<i", flat.size), flat.tobytes()]
        size = sum(map(len, parts))
        if size > MOST_FRAME_BYTES:
            raise Refused(f"a frame has {size} bytes, and the limit is {MOST_FRAME_BYTES}")
        rank = 0 if self._id < 0 else (self._id + (0 if self._whole else step)) % len(self._ranks)
        self._gathered[rank] += b"".join([b"LKS1", struct.pack("<I", size), *parts])
        if len(self._gathered[rank]) >= MESSAGE_BYTES or time.monotonic() - self._flushed_at >= HELD_SECONDS:
            self.flush()

    def flush(self) -> None:
        """Returns once every step so far is in a buffer."""
        for rank, client in enumerate(self._ranks):
            frames, self._gathered[rank] = self._gathered[rank], bytearray()
            if frames:
                self._call(client, "steps", bytes(frames))
        self._flushed_at = time.monotonic()

    def __enter__(self) -> "Simulation":
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        """The simulation counts as done only if its block ends without an exception."""
        try:
            if error is None:
                self.flush()
                self._call(self._ranks[0], "close")
        finally:
            for client in self._ranks:
                client.close()

    def _call(self, client: flight.FlightClient, name: str, frames: bytes = b"") -> bytes:
        options = flight.FlightCallOptions(timeout=self._timeout, headers=[(b"authorization", b"Bearer " + self._token)])
        try:
            [result] = client.do_action(flight.Action(name, self._heading + frames), options)
        except (pa.ArrowInvalid, flight.FlightUnauthenticatedError) as refusal:
            raise Refused(str(refusal)) from None
        return result.body.to_pybytes()


def _connect(address: str) -> flight.FlightClient:
    return flight.FlightClient(f"grpc://{address}", generic_options=[("grpc.enable_http_proxy", 0)])
