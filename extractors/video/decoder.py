"""Decoding in another process, so that a file that crashes FFmpeg costs one video and not the job."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from extractors.errors import VideoError

PATIENCE_SECONDS = 600


def raw_socket(connection: Connection) -> socket.socket:
    """Pixels follow a reply on the same socket, without a message's copies."""
    raw = socket.socket(fileno=os.dup(connection.fileno()))
    raw.setblocking(True)
    return raw


class Decoder:
    """Works only while a caller waits for it, so it takes no core beyond the caller's own."""

    def __init__(self) -> None:
        self.connection, theirs = Pipe()
        self.socket = raw_socket(self.connection)
        command = [sys.executable, "-P", "-m", "extractors.video.worker", str(theirs.fileno())]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"}
        self.process = subprocess.Popen(command, pass_fds=[theirs.fileno()], stdin=subprocess.DEVNULL, env=environment)
        theirs.close()
        self.path = Path()
        self.seconds, self.damaged = 0.0, 0

    def probe_seconds(self, path: Path) -> float:
        self.path = path
        return float(self._ask(probe=str(path.absolute()))["seconds"])

    def open(self, path: Path, fps: float, short_side: int, threads: int) -> None:
        self.path = path
        self._ask(open=str(path.absolute()), arguments=[fps, short_side, threads])

    def read(self, count: int) -> NDArray[np.uint8]:
        """The next frames [N, H, W, 3]; fewer than `count` only at the end, when `seconds` and `damaged` are final."""
        reply = self._ask(read=count)
        self.seconds, self.damaged = reply["seconds"], reply["damaged"]
        frames = np.empty(reply["shape"], np.uint8)
        with self._naming_crashes():
            unfilled = frames.reshape(-1).data
            while unfilled:  # one call as a rule, since each return to Python waits behind the other threads
                if not (received := self.socket.recv_into(unfilled, 0, socket.MSG_WAITALL)):
                    raise EOFError
                unfilled = unfilled[received:]
        return frames

    def close(self) -> None:
        self.connection.close()
        self.socket.close()
        self.process.kill()
        self.process.wait()

    def _ask(self, **request: Any) -> dict[str, Any]:
        with self._naming_crashes():
            self.connection.send_bytes(json.dumps(request).encode())
            if not self.connection.poll(PATIENCE_SECONDS):
                raise VideoError(self.path, f"the decoder made no progress for {PATIENCE_SECONDS} s")
            reply: dict[str, Any] = json.loads(self.connection.recv_bytes())
        if "error" in reply:
            raise VideoError(self.path, reply["error"])
        return reply

    @contextlib.contextmanager
    def _naming_crashes(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, OSError) as error:
            status = self.process.wait()
            how = signal.strsignal(-status) if status < 0 else f"exit status {status}"
            raise VideoError(self.path, f"it crashed the decoder ({how})") from error


class DecoderPool:
    """Lends decoders to threads. One that met an error is not lent again."""

    def __init__(self) -> None:
        self.idle: list[Decoder] = []

    @contextlib.contextmanager
    def borrow(self) -> Iterator[Decoder]:
        try:
            decoder = self.idle.pop()
        except IndexError:
            decoder = Decoder()
        try:
            yield decoder
        except BaseException:
            decoder.close()
            raise
        self.idle.append(decoder)

    def close(self) -> None:
        while self.idle:
            self.idle.pop().close()
