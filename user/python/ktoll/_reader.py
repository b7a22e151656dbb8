"""Readers of recordings and of the running kernel."""

import os
from collections.abc import Iterable
from typing import Self

from . import _core
from ._tables import Numbers, Stats, Table

__all__ = ["Reader", "live", "open", "profile", "spans", "stats"]

_Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]
_Names = str | Iterable[str] | None
_Cpus = str | int | Iterable[int] | None

_CLASSES = ("irq", "softirq", "tasklet", "workqueue", "sched")
_CALL_GRAPHS = (None, "none", "fp", "dwarf")
_THE_END = 2**64 - 1


class Reader(_core.Reader):
    """An iterator of Events, from open() or live()."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def read(self, timeout: float | None = None) -> _core.Event | None:
        """The next event; or None at the end, or after that many seconds."""
        return self._read(None if timeout is None else round(min(max(timeout, 0), 1e9) * 1e9))

    def table(self, name: str) -> Table:
        """Reads on to the end, and gathers the events of that name."""
        return Table(self._gather(name, Numbers))

    def cut(self) -> Stats:
        """The figures since the last cut: live up to now, and otherwise as far as was read."""
        start, end, lost, tables = self._cut(Numbers)
        return Stats(start, end, lost, *map(Table, tables))


def _path(path: _Path | None) -> bytes | None:
    encoded = None if path is None else os.fsencode(path)
    if encoded and b"\0" in encoded:
        raise ValueError("a path cannot have a NUL")
    return encoded


def _wants(*wanted: bool) -> int:
    if not any(wanted):
        raise ValueError("ask for at least one of records, edges, spans and stats")
    return sum(bool(flag) << bit for bit, flag in enumerate(wanted))


def _classes(names: _Names) -> int:
    listed = names.replace(",", " ").split() if isinstance(names, str) else list(names or ())
    for name in listed:
        if name not in _CLASSES:
            raise ValueError(f"{name!r} is no class; there are {', '.join(_CLASSES)}")
    return sum(1 << bit for bit, name in enumerate(_CLASSES) if name in listed)


def _cpus(cpus: _Cpus) -> str | None:
    if cpus is None or isinstance(cpus, str):
        return cpus
    return str(cpus) if isinstance(cpus, int) else ",".join(map(str, cpus))


def _amount(name: str, value: float | None, bits: int, unit: float = 1) -> int:
    if value is not None and not 1 <= value * unit < 2**bits:
        raise ValueError(f"{name} cannot be {value}")
    return round((value or 0) * unit)


def open(path: _Path = "perf.data", *, records: bool = True, edges: bool = True,
         spans: bool = False, stacks: bool = False, stats: bool = False, classes: _Names = None,
         cpus: _Cpus = None, kallsyms: _Path | None = None, symfs: _Path | None = None) -> Reader:
    """Reads a recording by ktoll, perf, hiperf or simpleperf. "-" is stdin."""
    return Reader(_path(os.fspath(path)), _wants(records, edges, spans, stacks, stats),
                  _classes(classes), _cpus(cpus), _path(kallsyms), _path(symfs))


def live(events: _Names = None, *, duration: float | None = None, pid: int | None = None,
         hz: int | None = None, period: int | None = None, call_graph: str | None = None,
         ring_bytes: int | None = None, records: bool = True, edges: bool | None = None,
         spans: bool = False, stacks: bool = False, stats: bool = False, classes: _Names = None,
         cpus: _Cpus = None, kallsyms: _Path | None = None, symfs: _Path | None = None) -> Reader:
    """Reads the running kernel, for `duration` seconds or until it is stopped.

    `events` are as for ktoll record -e. Edges come unless events or a pid are given, and no class.
    """
    if call_graph not in _CALL_GRAPHS:
        raise ValueError(f"{call_graph!r} is no call graph; there are fp, dwarf and none")
    if edges is None:
        edges = records and bool(classes or not (events or pid))
    return Reader(None, _wants(records, edges, spans, stacks, stats), _classes(classes),
                  _cpus(cpus), _path(kallsyms), _path(symfs),
                  events if events is None or isinstance(events, str) else ",".join(events),
                  _amount("duration", duration, 62, 1e9), _amount("period", period, 63),
                  _amount("ring_bytes", ring_bytes, 31), _amount("hz", hz, 32),
                  _amount("pid", pid, 31), _CALL_GRAPHS.index(call_graph))


def spans(path: _Path = "perf.data", *, classes: _Names = None, cpus: _Cpus = None,
          kallsyms: _Path | None = None) -> Table:
    """Every span of a recording."""
    with open(path, records=False, edges=False, spans=True, classes=classes, cpus=cpus,
              kallsyms=kallsyms) as reader:
        return reader.table("span")


def _read_all(reader: Reader) -> Stats:
    with reader:
        reader.skip(_THE_END)
        return reader.cut()


def stats(path: _Path = "perf.data", *, classes: _Names = None, cpus: _Cpus = None,
          kallsyms: _Path | None = None) -> Stats:
    """The figures of a whole recording, without a profile."""
    return _read_all(open(path, records=False, edges=False, stats=True, classes=classes, cpus=cpus,
                          kallsyms=kallsyms))


def profile(path: _Path = "perf.data", *, cpus: _Cpus = None, kallsyms: _Path | None = None,
            symfs: _Path | None = None) -> Table:
    """The stacks of a whole recording, with their samples and the work that they fell in."""
    return _read_all(open(path, records=False, edges=False, stats=True, stacks=True, cpus=cpus,
                          kallsyms=kallsyms, symfs=symfs)).profile
