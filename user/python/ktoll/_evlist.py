"""perf's interface: events are opened on CPUs and threads, and a list reads their rings."""

import fcntl
import io
import select
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from . import _core
from ._constants import COUNT_HW_CPU_CYCLES, SAMPLE_PERIOD, SAMPLE_TID, TYPE_HARDWARE
from ._records import CLASSES

__all__ = ["cpu_map", "evlist", "evsel", "thread_map", "tracepoint"]

_T = TypeVar("_T")
_ANY = -1
_IOC_SET_OUTPUT = 0x2405
_IOC_ID = 0x80082407
_ATTR = struct.Struct("=IIQQQQQIIQQ")


def tracepoint(sys: str, name: str) -> int:
    """The config of that tracepoint, or -1 if there is none."""
    return _core.tracepoint_id(f"{sys}:{name}")


class _Map:
    _members: list[int]

    def __len__(self) -> int:
        return len(self._members)

    def __getitem__(self, index: int) -> int:
        return self._members[index]

    def __iter__(self) -> Iterator[int]:
        return iter(self._members)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self._members}>"


class cpu_map(_Map):
    """The CPUs in a list such as "0,2-5", or all that are online. "" stands for any CPU."""

    def __init__(self, cpustr: str | None = None) -> None:
        self._members = [_ANY] if cpustr == "" else _core.list_cpus(cpustr)


def _threads_of(process: Path) -> list[int]:
    return sorted(int(thread.name) for thread in (process / "task").iterdir())


def _threads_of_user(uid: int) -> Iterator[int]:
    for process in Path("/proc").glob("[0-9]*"):
        try:
            yield from _threads_of(process) if process.stat().st_uid == uid else ()
        except (FileNotFoundError, ProcessLookupError):
            continue


class thread_map(_Map):
    """The threads of a process, one thread, or those of a user. The default stands for all."""

    def __init__(self, pid: int = _ANY, tid: int = _ANY, uid: int = _ANY) -> None:
        self._may_have_ended = pid != _ANY or tid == _ANY
        if pid != _ANY:
            try:
                self._members = _threads_of(Path(f"/proc/{pid}"))
            except FileNotFoundError:
                raise ProcessLookupError(f"there is no process {pid}") from None
        else:
            self._members = list(_threads_of_user(uid)) if tid == _ANY != uid else [tid]


class evsel:
    """An event. The arguments are the members of struct perf_event_attr."""

    def __init__(self, type: int = TYPE_HARDWARE, config: int = COUNT_HW_CPU_CYCLES,
                 sample_freq: int = 0, sample_period: int = 0,
                 sample_type: int = SAMPLE_PERIOD | SAMPLE_TID, read_format: int = 0,
                 disabled: int = 0, inherit: int = 0, pinned: int = 0, exclusive: int = 0,
                 exclude_user: int = 0, exclude_kernel: int = 0, exclude_hv: int = 0,
                 exclude_idle: int = 0, mmap: int = 0, context_switch: int = 0, comm: int = 0,
                 freq: int = 1, inherit_stat: int = 0, enable_on_exec: int = 0, task: int = 0,
                 watermark: int = 0, precise_ip: int = 0, mmap_data: int = 0,
                 sample_id_all: int = 1, wakeup_events: int = 0, bp_type: int = 0,
                 bp_addr: int = 0, bp_len: int = 0, mmap2: int = 0) -> None:
        if sample_freq and sample_period:
            raise ValueError("give sample_freq or sample_period, not both")
        flags = {0: disabled, 2: pinned, 3: exclusive, 4: exclude_user, 5: exclude_kernel,
                 6: exclude_hv, 7: exclude_idle, 8: mmap or mmap2, 9: comm, 10: freq,
                 11: inherit_stat, 12: enable_on_exec, 13: task, 14: watermark, 15: precise_ip & 1,
                 16: precise_ip & 2, 17: mmap_data, 23: mmap2, 26: context_switch}
        self._before = (type, _ATTR.size, config % 2**64, sample_period or sample_freq,
                        sample_type, read_format)
        self._flags = sum(bool(value) << bit for bit, value in flags.items())
        self._after = (wakeup_events, bp_type, bp_addr, bp_len)
        self._inherit = bool(inherit)
        self._files: dict[tuple[int, int], io.FileIO] = {}
        self._attr()

    def _attr(self) -> bytes:
        try:
            return _ATTR.pack(*self._before, self._flags | self._inherit << 1, *self._after)
        except struct.error as error:
            raise ValueError(f"an argument does not fit in the attr: {error}") from None

    def _open(self, cpus: Iterable[int], threads: thread_map) -> None:
        self.close()
        try:
            for cpu in cpus:
                for thread in threads:
                    try:
                        self._files[cpu, thread] = io.FileIO(
                            _core.open_event(self._attr(), thread, cpu))
                    except ProcessLookupError:
                        if not threads._may_have_ended:
                            raise
            if not self._files:
                raise ProcessLookupError("the threads have ended")
        except OSError:
            self.close()
            raise

    def open(self, cpus: cpu_map | None = None, threads: thread_map | None = None, group: int = 0,
             inherit: int | None = None) -> None:
        """Opens it for each CPU and thread."""
        self._inherit = self._inherit if inherit is None else bool(inherit)
        self._open(cpu_map("") if cpus is None else _checked(cpus, cpu_map),
                   thread_map() if threads is None else _checked(threads, thread_map))

    def close(self) -> None:
        """Closes its descriptors. That also happens when it is collected."""
        while getattr(self, "_files", None):
            self._files.popitem()[1].close()

    __del__ = close


class evlist(_core.Rings):
    """Events that share a ring on each CPU."""

    def __init__(self, cpus: cpu_map, threads: thread_map) -> None:
        self._cpus, self._threads = _checked(cpus, cpu_map), _checked(threads, thread_map)
        self._evsels: list[evsel] = []
        self._polled: list[io.FileIO] = []
        self._poller = select.poll()

    def __len__(self) -> int:
        return len(self._evsels)

    def __getitem__(self, index: int) -> evsel:
        return self._evsels[index]

    def add(self, event: evsel, /) -> int:
        """Returns how many there are now."""
        self._evsels.append(_checked(event, evsel))
        return len(self)

    def open(self) -> None:
        """Opens each event, on the list's CPUs and threads."""
        for event in self._evsels:
            event._open(self._cpus, self._threads)

    def mmap(self, pages: int = 128, overwrite: int = 0) -> None:
        """Gives each CPU a ring of that many pages; or each thread, if they are on any CPU."""
        if not self._evsels or not all(event._files for event in self._evsels):
            raise ValueError("add events and open them before mmap()")
        files = [(place, file) for event in self._evsels for place, file in event._files.items()]
        owners: dict[tuple[int, int], io.FileIO] = {}
        outputs = [(file, owners.setdefault((cpu, thread if cpu == _ANY else _ANY), file))
                   for (cpu, thread), file in files]
        self._map([(event._attr(), [_id_of(file) for file in event._files.values()])
                   for event in self._evsels],
                  [(cpu, file.fileno()) for (cpu, _), file in owners.items()], pages, CLASSES)
        self._polled, self._poller = [file for _, file in files], select.poll()
        for file, owner in outputs:
            if file is not owner:
                fcntl.ioctl(file, _IOC_SET_OUTPUT, owner.fileno())
            self._poller.register(file, select.POLLIN)

    def poll(self, timeout: int = -1) -> int:
        """Waits for up to that many milliseconds, and returns how many descriptors are ready."""
        if not self._polled:
            raise ValueError("the list has no rings; call mmap() first")
        return len(self._poller.poll(timeout))

    def get_pollfd(self) -> list[io.FileIO]:
        """A file for each descriptor, to give to select(). Closing one leaves the event open."""
        return [io.FileIO(file.fileno(), closefd=False) for file in self._polled]

    def close(self) -> None:
        """Unmaps the rings, and closes the events."""
        self._unmap()
        self._polled = []
        for event in self._evsels:
            event.close()


def _id_of(file: io.FileIO) -> int:
    return int.from_bytes(fcntl.ioctl(file, _IOC_ID, bytes(8)), "little")


def _checked(value: _T, wanted: type[_T]) -> _T:
    if not isinstance(value, wanted):
        raise TypeError(f"expected a {wanted.__name__}, not {type(value).__name__}")
    return value
