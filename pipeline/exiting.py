"""Ending a command or a job promptly."""

import atexit
import gc


def skip_final_collection() -> None:
    """Python's last search for garbage takes a second among torch's objects, and the system frees them anyway."""
    atexit.register(gc.freeze)
