"""Tables: rows as plain objects, and columns as buffers."""

import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, overload

__all__ = ["Lists", "Numbers", "Row", "Stats", "Table", "Texts"]

if TYPE_CHECKING:
    _Array = array.array[Any]
else:
    _Array = array.array


class Row(dict[str, Any]):
    """A dict whose keys are also attributes."""

    def __getattr__(self, name: str) -> Any:
        try:
            return self[name]
        except KeyError:
            raise AttributeError(f"the row has no field {name!r}") from None


class Numbers(_Array):
    """A column of numbers. One that is not known has all bits set, and a 0 in `known`."""

    known: "Numbers | None" = None

    def _value(self, row: int) -> Any:
        return self[row] if self.known is None or self.known[row] else None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return import_module("numpy").array(memoryview(self), dtype, copy=bool(copy or dtype))

    def _to_pandas(self, pandas: Any) -> Any:
        if self.known is None or self.typecode == "d":
            return self.__array__()
        return pandas.arrays.IntegerArray(self.__array__(), self.known.__array__() == 0)


@dataclass(repr=False)
class Texts:
    """A column of strings, as their places among the distinct ones; -1 is not known."""

    codes: Numbers
    labels: list[str]

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int) -> str | None:
        code: int = self.codes[row]
        return self.labels[code] if code >= 0 else None

    _value = __getitem__

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        labels = import_module("numpy").array([*self.labels, None], dtype or object)
        return labels[self.codes.__array__()]

    def _to_pandas(self, pandas: Any) -> Any:
        # Different bytes can come out as the same text.
        distinct = pandas.Categorical([*self.labels, None])
        return distinct.take(self.codes.__array__())


@dataclass(repr=False)
class Lists:
    """A column of lists: all their elements, and where each row's end."""

    values: Numbers | Texts
    ends: Numbers
    known: Numbers | None

    def __len__(self) -> int:
        return len(self.ends)

    def __getitem__(self, row: int) -> list[Any] | None:
        row = range(len(self))[row]
        if self.known is not None and not self.known[row]:
            return None
        return [self.values[at] for at in range(self.ends[row - 1] if row else 0, self.ends[row])]

    _value = __getitem__

    def _to_pandas(self, pandas: Any) -> Any:
        return pandas.Series([self[row] for row in range(len(self))], dtype=object)


class Table:
    """Rows of one type. Iterate or index it for rows; give it a name for a column."""

    def __init__(self, columns: Iterable[tuple[str, Numbers, Numbers | None, list[str] | None,
                                               Numbers | None]]) -> None:
        self.columns: dict[str, Numbers | Texts | Lists] = {}
        for name, numbers, known, labels, ends in columns:
            values: Numbers | Texts = numbers if labels is None else Texts(numbers, labels)
            numbers.known = known if ends is None else None
            self.columns[name] = values if ends is None else Lists(values, ends, known)

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    @overload
    def __getitem__(self, key: int) -> Row: ...
    @overload
    def __getitem__(self, key: slice) -> list[Row]: ...
    @overload
    def __getitem__(self, key: str) -> Any: ...

    def __getitem__(self, key: int | slice | str) -> Any:
        if isinstance(key, str):
            return self.columns[key]
        if isinstance(key, slice):
            return [self[row] for row in range(len(self))[key]]
        return Row((name, column._value(key)) for name, column in self.columns.items())

    def __iter__(self) -> Iterator[Row]:
        return (self[row] for row in range(len(self)))

    def __repr__(self) -> str:
        return f"<ktoll.Table of {len(self)} rows: {', '.join(self.columns)}>"

    def to_pandas(self) -> Any:
        """A DataFrame, with categories for strings, and NA for what is not known."""
        pandas = import_module("pandas")
        return pandas.DataFrame({name: column._to_pandas(pandas)
                                 for name, column in self.columns.items()}, copy=False)


@dataclass
class Stats:
    """The figures of one stretch of time."""

    start_ns: int
    end_ns: int
    lost: dict[str, int]
    works: Table
    cpus: Table
    tasks: Table
    cgroups: Table
    tolls: Table
    neighbours: Table
    unfinished: Table
    profile: Table
