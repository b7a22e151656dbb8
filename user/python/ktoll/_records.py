"""The events of perf's interface. A record's own fields are its attributes too."""

from typing import Any, TypeVar

from ._constants import RECORD_FORK, RECORD_MISC_SWITCH_OUT, RECORD_SWITCH, RECORD_THROTTLE
from ._core import Record, record_class

__all__ = ["comm_event", "lost_event", "mmap2_event", "mmap_event", "other_event", "read_event",
           "sample_event", "switch_event", "task_event", "throttle_event"]

_Class = TypeVar("_Class", bound=type[Record])


def _light(described: _Class) -> _Class:
    """The same class, whose instances the garbage collector need not know of."""
    made = record_class(f"ktoll.{described.__name__}", described.__mro__[1])
    for name, value in vars(described).items():
        if name not in ("__dict__", "__weakref__", "__module__"):
            setattr(made, name, value)
    return made  # type: ignore[return-value]


def _show(kind: str, /, **values: object) -> str:
    text = ", ".join([f"type: {kind}", *(f"{name}: {value}" for name, value in values.items())])
    return "{ " + "".join(one if one.isprintable() else ascii(one)[1:-1] for one in text) + " }"


def _field(name: str) -> Any:
    return property(lambda record: record[name])


@_light
class mmap_event(Record):
    """A mapping of code, or with mmap_data of anything."""

    start: int = _field("address")
    len: int = _field("length")
    pgoff: int = _field("offset")
    filename: str = _field("path")

    def __repr__(self) -> str:
        return _show(self._kind.name, pid=self.pid, tid=self.tid, start=hex(self.start),
                     length=hex(self.len), offset=hex(self.pgoff) if self.pgoff else 0,
                     filename=self.filename)


@_light
class mmap2_event(mmap_event):
    """A mapping, with its file's identity and its protection."""

    maj: int = _field("major")
    min: int = _field("minor")
    ino: int = _field("inode")
    ino_generation: int = _field("generation")


@_light
class task_event(Record):
    """A fork or an exit."""

    def __repr__(self) -> str:
        return _show("fork" if self.type == RECORD_FORK else "exit", pid=self.pid, ppid=self.ppid,
                     tid=self.tid, ptid=self.ptid, time=self.time)


@_light
class comm_event(Record):
    """A thread's new name."""

    def __repr__(self) -> str:
        return _show("comm", pid=self.pid, tid=self.tid, comm=self.comm)


@_light
class throttle_event(Record):
    """The kernel has paused an event's sampling, or resumed it."""

    def __repr__(self) -> str:
        return _show("throttle" if self.type == RECORD_THROTTLE else "unthrottle", time=self.time,
                     id=self.id, stream_id=self.stream_id)


@_light
class lost_event(Record):
    """The ring was full."""

    def __repr__(self) -> str:
        return _show("lost", id=hex(self.id), lost=hex(self.lost))


@_light
class read_event(Record):
    """The counter of a child that has ended, with inherit_stat."""

    def __repr__(self) -> str:
        return _show("read", pid=self.pid, tid=self.tid)


@_light
class sample_event(Record):
    """A sample. A tracepoint's fields are its attributes."""

    def __repr__(self) -> str:
        fields = {name: self[name] for name in self._kind.fields
                  if not name.startswith(("common_", "sample_"))}
        return _show("sample", **{"event": self._kind.event, **fields})


@_light
class context_switch_event(Record):
    """A context switch. Where threads are followed, the other one is not told."""

    @property
    def next_prev_pid(self) -> int:
        return self.sample_pid if self.type == RECORD_SWITCH else int(self["other_pid"])

    @property
    def next_prev_tid(self) -> int:
        return self.sample_tid if self.type == RECORD_SWITCH else int(self["other_tid"])

    def __repr__(self) -> str:
        return _show("context_switch", next_prev_pid=self.next_prev_pid,
                     next_prev_tid=self.next_prev_tid,
                     switch_out=int(bool(self.misc & RECORD_MISC_SWITCH_OUT)))


@_light
class other_event(Record):
    """A record for which perf's module has no class."""

    def __repr__(self) -> str:
        return _show(self._kind.name, **{name: self[name] for name in self._kind.fields})


switch_event = context_switch_event
CLASSES: dict[str, type[Record]] = {
    "mmap": mmap_event, "mmap2": mmap2_event, "fork": task_event, "exit": task_event,
    "comm": comm_event, "throttle": throttle_event, "unthrottle": throttle_event,
    "lost": lost_event, "read": read_event, "sample": sample_event, "switch": switch_event,
    "switch_cpu_wide": switch_event, "unknown": other_event,
}
