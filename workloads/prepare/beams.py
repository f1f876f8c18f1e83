"""Which releases of OTP can run compiled code, judged from the compiler's marks in it."""

import gzip
from collections.abc import Iterable

# From lib/compiler/src/genop.tab. A loader refuses code with an opcode above its own highest.
_HIGHEST_OPCODE = {17: 158, 20: 159, 21: 163, 22: 168, 23: 170, 24: 176, 25: 180, 26: 182, 27: 183}
# Loaders also drop instructions that any large program from an old compiler uses. By compiler:
_LAST_TO_LOAD = {17: 24, 20: 24, 21: 24, 22: 26, 23: 26, 24: 27, 25: 28}
_BY_TYPE_TABLE = {1: 25, 2: 26, 3: 27, 4: 29}
_NO_LIMIT = 1000


def releases_that_load(beams: Iterable[bytes]) -> range:
    chunks = [_chunks(beam) for beam in beams]
    opcode = max((int.from_bytes(each[b"Code"][8:12]) for each in chunks if each), default=None)
    if opcode is None:
        return range(_NO_LIMIT)
    oldest = next((otp for otp, highest in _HIGHEST_OPCODE.items() if opcode <= highest), 28)
    # Code from OTP 27 may use no new opcode, and yet crash 26. Its table of types gives it away.
    for each in chunks:
        oldest = max(oldest, _BY_TYPE_TABLE.get(int.from_bytes(each.get(b"Type", b"")[:4]), 0))
    # OTP 28 marks its new form of the atom table with a negative count.
    if any(int.from_bytes(each.get(b"AtU8", b"")[:4], signed=True) < 0 for each in chunks):
        oldest = max(oldest, 28)
    return range(oldest, _LAST_TO_LOAD.get(oldest, _NO_LIMIT) + 1)


def _chunks(beam: bytes) -> dict[bytes, bytes]:
    if beam.startswith(b"\x1f\x8b"):
        beam = gzip.decompress(beam)
    found, at = {}, len(b"FOR1....BEAM")
    while at + 8 <= len(beam):
        size = int.from_bytes(beam[at + 4 : at + 8])
        found[beam[at : at + 4]] = beam[at + 8 : at + 8 + size]
        at += 8 + (size + 3) // 4 * 4
    return found if b"Code" in found else {}
