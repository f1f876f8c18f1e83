"""Seeded syslog traffic, and the check that a drain received exactly that."""

import random
import re
from bisect import bisect_right
from itertools import accumulate

from otp_bisect.workloads.bundled.loadkit import LoadFailed

NAME = "app"
"""What every token is replaced with on delivery."""

_HEADER = b"<134>1 2020-01-01T00:00:00Z host %s web.1 - - %d "
_LOSS_NOTICE = re.compile(rb"\d+ <172>1 [^\n]* Error L10 [^\n]*: (\d+) messages dropped\n")


def token(channel: int) -> str:
    return f"t.{channel:08x}"


def _frame(app_name: bytes, number: int, message: bytes) -> bytes:
    line = _HEADER % (app_name, number) + message
    return b"%d %s" % (len(line), line)


class Traffic:
    """One burst of lines. Each channel repeats it, from a line of its own, so that a line
    delivered to the wrong drain does not pass the check."""

    def __init__(self, seed: int, lines: int, smallest: int, largest: int) -> None:
        chance = random.Random(seed)
        text = chance.randbytes(largest).hex().encode()
        header_size = len(_HEADER % (token(0).encode(), lines))
        messages = []
        for _ in range(lines):
            start = chance.randrange(largest)
            size = max(0, chance.randint(smallest, largest) - header_size - 1)
            messages.append(text[start : start + size] + b"\n")
        self.lines = lines
        self._sent = [_frame(token(0).encode(), *numbered) for numbered in enumerate(messages)]
        delivered = [_frame(NAME.encode(), *numbered) for numbered in enumerate(messages)]
        self.delivered = b"".join(delivered)
        self.offsets = [0, *accumulate(map(len, delivered))]

    def first_line(self, channel: int) -> int:
        return channel % self.lines

    def burst(self, channel: int) -> bytes:
        first = self.first_line(channel)
        # All tokens are equally long, and the first in a frame is the header's.
        names = token(0).encode(), token(channel).encode(), 1
        return b"".join(frame.replace(*names) for frame in self._sent[first:] + self._sent[:first])


class Ledger:
    """Accounts for each line of one drain: delivered in order, byte for byte, or reported shed."""

    def __init__(self, traffic: Traffic, channel: int) -> None:
        self.delivered = 0
        self.shed = 0
        self._traffic = traffic
        self._channel = channel
        self._line = traffic.first_line(channel)
        self._offset = traffic.offsets[self._line]
        self._unchecked = b""

    def receive(self, data: memoryview) -> None:
        if self._unchecked:
            data, self._unchecked = memoryview(self._unchecked + data), b""
        expected = self._traffic.delivered
        while data:
            # One comparison covers a whole read; only near a loss does it go line by line.
            part = data[: len(expected) - self._offset]
            if not expected.startswith(part, self._offset):
                part = data[: self._traffic.offsets[self._line + 1] - self._offset]
            if expected.startswith(part, self._offset):
                self._advance(len(part))
                data = data[len(part) :]
            else:
                data = self._take_loss_notice(data)

    def _advance(self, size: int) -> None:
        self._offset += size
        line = bisect_right(self._traffic.offsets, self._offset) - 1
        self.delivered += line - self._line
        self._line = line
        if line == self._traffic.lines:
            self._line = self._offset = 0

    def _take_loss_notice(self, data: memoryview) -> memoryview:
        # The notice's first bytes may have passed for those of the next line.
        start = self._traffic.offsets[self._line]
        text = self._traffic.delivered[start : self._offset] + data
        self._offset = start
        if notice := _LOSS_NOTICE.match(text):
            self.shed += int(notice[1])
            self._line = (self._line + int(notice[1])) % self._traffic.lines
            self._offset = self._traffic.offsets[self._line]
            return memoryview(text)[notice.end() :]
        if b"\n" in text:
            raise LoadFailed(
                f"drain {self._channel} got a wrong line after {self.delivered} good ones: "
                f"{text[:100]!r}"
            )
        self._unchecked = text
        return memoryview(b"")
