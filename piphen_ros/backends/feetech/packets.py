"""Feetech's wire format: FF FF, id, length, code, data, checksum."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

READ, WRITE, DEFERRED_WRITE, ACTION = 0x02, 0x03, 0x04, 0x05
SYNC_READ, SYNC_WRITE = 0x82, 0x83
BROADCAST = 0xFE
FRAMING = 6
"""A packet is this much longer than its data [bytes]."""
LONGEST = 250
BAUD = 1_000_000
BYTE_TIME = 10 / BAUD
"""With its start and stop bits [s]."""
_HEADER = b"\xff\xff"


class Packet(NamedTuple):
    """A request, whose `code` is an instruction, or a reply, whose `code` holds error bits."""

    id: int
    code: int
    data: bytes


def pack(servo: int, code: int, data: bytes | bytearray = b"") -> bytes:
    """A packet's bytes."""
    length = len(data) + 2
    checksum = ~(servo + length + code + sum(data)) & 0xFF
    return b"\xff\xff%c%c%c%b%c" % (servo, length, code, bytes(data), checksum)


def sync_read(ids: Sequence[int], address: int, size: int) -> bytes:
    """Ask several servos for the same registers. Each replies in turn."""
    return pack(BROADCAST, SYNC_READ, bytes((address, size, *ids)))


def sync_write(address: int, values: Mapping[int, bytes]) -> bytes:
    """Set the same registers in several servos, by id. None of them replies."""
    rows = [b"%c%b" % row for row in values.items()]
    return pack(BROADCAST, SYNC_WRITE, bytes((address, len(rows[0]) - 1)) + b"".join(rows))


def unpack(stream: bytes) -> tuple[list[Packet], bytes]:
    """Every sound packet in a stream, and the bytes after the last, which may begin another.

    Damage is skipped a byte at a time, so that a wrong length cannot swallow the next packet.
    """
    packets, used = [], 0
    start = stream.find(_HEADER)
    while 0 <= start <= len(stream) - FRAMING:
        servo, length = stream[start + 2], stream[start + 3]
        end = start + 4 + length
        whole = servo <= BROADCAST and length >= 2 and end <= len(stream)
        if whole and sum(stream[start + 2 : end]) & 0xFF == 0xFF and _ends_at(stream, end):
            packets.append(Packet(servo, stream[start + 4], stream[start + 5 : end - 1]))
            start = used = end
        else:
            start += 1
        start = stream.find(_HEADER, start)
    return packets, stream[used:][-LONGEST:]


def _ends_at(stream: bytes, end: int) -> bool:
    """Whether what follows bears out a packet's length, which its checksum cannot.

    A packet that loses an FF, common in positions, and takes one from the next header still adds
    up. One that gains a byte leaves its own checksum over. A line that turns round may add a 00.
    """
    after = stream[end : end + 2]
    if after[:1] == b"\xff" and after != _HEADER:
        return stream[end - 1] != 0xFF
    return after[:1] in b"\xff\x00"
