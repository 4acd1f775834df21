"""The Point Cloud Library's file format. Open3D's reader drops the image layout and the labels."""

import struct
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from piphen_ros.scene.errors import BadFile


def read_pcd(path: Path) -> NDArray[np.void]:
    """A cloud stored as ascii, binary or binary_compressed, as records of shape (H, W).

    Raises:
        BadFile: If the file is missing, damaged or cut short.
    """
    try:
        with path.open("rb") as file:
            header = _header(file)
            shape = int(header["HEIGHT"][0]), int(header["WIDTH"][0])
            records = _decode(file.read(), header["DATA"][0], _record(header), shape[0] * shape[1])
            return records.reshape(shape)
    except (OSError, ValueError, LookupError, TypeError, struct.error) as error:
        raise BadFile(f"cannot read the point cloud {path}: {error!r}") from error


def _header(file: BinaryIO) -> dict[str, list[str]]:
    header: dict[str, list[str]] = {}
    for line in file:
        key, *values = line.decode("ascii").split() or ["#"]
        header[key] = values
        if key == "DATA":
            break
    return header


def _record(header: dict[str, list[str]]) -> np.dtype[np.void]:
    counts = header.get("COUNT", ["1"] * len(header["FIELDS"]))
    fields = zip(header["FIELDS"], header["TYPE"], header["SIZE"], counts, strict=True)
    return np.dtype(
        [
            # Every run of padding is called "_".
            (f"_{i}" if name == "_" else name, f"<{kind.lower()}{size}", (int(n),) * (n != "1"))
            for i, (name, kind, size, n) in enumerate(fields)
        ]
    )


def _decode(body: bytes, encoding: str, record: np.dtype[np.void], count: int) -> NDArray[np.void]:
    if encoding == "ascii":
        return np.loadtxt(body.decode("ascii").splitlines(), record)
    if encoding == "binary":
        return np.frombuffer(body, record, count)
    if encoding != "binary_compressed":
        raise ValueError(f"unknown encoding {encoding}")
    (length,) = struct.unpack_from("<I", body)
    columns, start = _inflate(body[8 : 8 + length]), 0
    records = np.empty(count, record)
    for name in record.names or ():  # Compressed files hold one whole field after another.
        records[name] = np.frombuffer(columns, record[name], count, start)
        start += count * record[name].itemsize
    return records


def _inflate(packed: bytes) -> bytearray:
    """Undo LZF, in which a control byte announces literal bytes or a repeat of earlier output."""
    out, at = bytearray(), 0
    while at < len(packed):
        control, at = packed[at], at + 1
        if control < 32:
            out += packed[at : at + control + 1]
            at += control + 1
            continue
        length = (control >> 5) + 2
        if length == 9:
            length, at = length + packed[at], at + 1
        back, at = ((control & 31) << 8) + packed[at] + 1, at + 1
        if back > len(out):
            raise ValueError("a repeat reaches back before the start")
        start = len(out) - back
        out += (out[start : start + length] * (length // back + 1))[:length]
    return out
