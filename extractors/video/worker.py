"""The far end of `Decoder`: answers its requests until it hangs up."""

import contextlib
import json
import signal
import sys
from collections.abc import Iterator
from itertools import islice
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from extractors.errors import VideoError
from extractors.video.decoder import raw_socket
from extractors.video.frames import FrameReader, probe_seconds


def serve(connection: Connection) -> None:
    reader, pixels = FrameReader(Path()), raw_socket(connection)
    frames: Iterator[Any] = iter(())
    while True:
        request, pictures = json.loads(connection.recv_bytes()), []
        reply: dict[str, Any] = {}
        try:
            if "probe" in request:
                reply = {"seconds": probe_seconds(Path(request["probe"]))}
            elif "open" in request:
                reader = FrameReader(Path(request["open"]), *request["arguments"])
                frames = iter(reader)
            else:
                pictures = list(islice(frames, request["read"]))
                shape = [len(pictures), *(pictures[0].shape if pictures else ())]
                reply = {"shape": shape, "seconds": reader.seconds, "damaged": reader.damaged}
        except VideoError as error:
            reply = {"error": error.cause}
        connection.send_bytes(json.dumps(reply).encode())
        for picture in pictures:
            pixels.sendall(picture.data)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    with contextlib.suppress(EOFError, ConnectionError):
        serve(Connection(int(sys.argv[1])))
