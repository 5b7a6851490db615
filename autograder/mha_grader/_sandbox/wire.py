"""Pass messages between the grader and a student's process, never as pickles.

A message is its length, JSON, a zero byte, and then the bytes of its arrays in their order.
"""

import io
import json
import struct
from typing import IO, Any

from mha_core._interface.checks import from_json, to_json

MOST_PAUSES = 100  # at a `check`, in one cell
PID_DIGITS = 10  # a forked process sends its id ahead of any message
_LENGTH = struct.Struct("!I")


class BrokenChannel(Exception):
    """The other process ended, or sent something that is not a message."""


class TooLarge(BrokenChannel):
    """The other process sent more than the output limit allows."""


class Channel:
    def __init__(self, reader: IO[bytes], writer: IO[bytes]) -> None:
        self._reader, self._writer = reader, writer
        self.bytes_received = 0

    def send(self, **message: Any) -> None:
        arrays = io.BytesIO()
        text = json.dumps(to_json(message, arrays.write))
        body = text.encode("ascii") + b"\0" + arrays.getvalue()
        try:
            self._writer.write(_LENGTH.pack(len(body)) + body)
            self._writer.flush()
        except OSError as error:
            raise BrokenChannel from error

    def receive(self, most_bytes: float = float("inf")) -> dict[str, Any]:
        try:
            (length,) = _LENGTH.unpack(self._reader.read(_LENGTH.size))
            if length > most_bytes:
                raise TooLarge
            self.bytes_received += _LENGTH.size + length
            text, _, arrays = self._reader.read(length).partition(b"\0")
            load = io.BytesIO(arrays).read
            message = json.loads(text, object_hook=lambda tagged: from_json(tagged, load))
        except BrokenChannel:
            raise
        except Exception as error:  # the sender chooses the bytes, so any parsing error can occur
            raise BrokenChannel from error
        if not isinstance(message, dict):
            raise BrokenChannel
        return message

    def close(self) -> None:
        for stream in (self._reader, self._writer):
            try:
                stream.close()
            except OSError:
                continue  # unsent bytes, and no one left to read them
