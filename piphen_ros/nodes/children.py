"""Child processes that never outlive their parent."""

import ctypes
import os
import re
import signal
import subprocess
import time
from collections.abc import Collection
from contextlib import ExitStack, suppress
from pathlib import Path

from piphen_ros.fleet.processes import Process

REFUSED = 2
"""The exit status of a node that refused to run, and printed why."""
_PARENT = "PIPHEN_PARENT_PID"
_PR_SET_PDEATHSIG = 1


class Child:
    """A node's process, in a group of its own, so that Ctrl-C reaches only the parent.

    Args:
        process: What to start.
        log: Takes its output, which otherwise joins ours.
    """

    def __init__(self, process: Process, log: Path | None = None) -> None:
        self.process, self._log = process, log
        with ExitStack() as files:
            output = files.enter_context(log.open("wb")) if log else None
            self._popen = subprocess.Popen(
                process.command,
                env={**os.environ, **process.environment, _PARENT: str(os.getpid())},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                process_group=0,
            )

    @property
    def pid(self) -> int:
        """The process id."""
        return self._popen.pid

    @property
    def status(self) -> int | None:
        """The exit status, or None while it runs."""
        return self._popen.poll()

    def obituary(self) -> str:
        """Which process ended and how, with its last words if they were logged."""
        status = self.status or 0
        how = f"exited with status {status}"
        if status < 0:
            how = f"was killed by signal {-status} ({signal.strsignal(-status)})"
        words = self._log.read_text(errors="replace").splitlines()[-15:] if self._log else []
        return "\n  ".join([f"{self.process.name} ({self.process.executable}) {how}", *words])

    def ask_to_end(self) -> None:
        """Send SIGTERM, and wake the process if it is suspended."""
        self._popen.terminate()
        self._popen.send_signal(signal.SIGCONT)

    def kill(self) -> None:
        """End it now, with whatever it started."""
        if self.status is None:
            os.killpg(self.pid, signal.SIGKILL)
            self._popen.wait()


def stop(children: Collection[Child], patience: float = 10.0) -> None:
    """Ask processes to end, and kill those that have not done so after `patience` [s]."""
    deadline = time.monotonic() + patience
    try:
        for child in children:
            child.ask_to_end()
        while any(child.status is None for child in children) and time.monotonic() < deadline:
            time.sleep(0.02)
    finally:
        for child in children:
            child.kill()


def follow_parent() -> None:
    """In a `Child`, have the kernel send SIGTERM when the parent dies, even by SIGKILL."""
    if parent := os.environ.pop(_PARENT, None):
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
        if os.getppid() != int(parent):  # It died while we were starting.
            signal.raise_signal(signal.SIGTERM)


def descendants(pid: int) -> list[int]:
    """The ids of a process's children, their children, and so on."""
    parents = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            parents[int(path.parent.name)] = int(path.read_bytes().rpartition(b")")[2].split()[1])
    family = [pid]
    for member in family:
        family.extend(child for child, parent in parents.items() if parent == member)
    return family[1:]


def peak_memory(pid: int) -> int:
    """The summed peak resident memory of a process and its living descendants [bytes]."""
    total = 0
    for member in pid, *descendants(pid):
        with suppress(OSError):
            peaks = re.findall(rb"VmHWM:\s*(\d+)", Path(f"/proc/{member}/status").read_bytes())
            total += 1024 * sum(map(int, peaks))
    return total
