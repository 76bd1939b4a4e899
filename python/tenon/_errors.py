from typing import Literal

Status = Literal[
    "unsupported", "invalid", "out_of_memory", "device_lost", "stale_blob", "cancelled", "failed"
]


class Error(RuntimeError):
    """A failure. Its message names the thing, the cause and the remedy."""

    def __init__(self, message: str, status: Status = "failed") -> None:
        super().__init__(message)
        self.status = status
