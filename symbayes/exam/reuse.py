"""Deriving once for many versions. A derivation is used again unless it has looked at a number that has changed."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

from symbayes.methods.work import Answer, Work
from symbayes.model.model import Data, Numbers

Reads = dict[tuple[int, str], Any]


class _Watched(Mapping[str, Any]):
    """One table of numbers, which notes each entry that is read."""

    def __init__(self, table: Mapping[str, Any], place: int, reads: Reads) -> None:
        self.table, self.place, self.reads = table, place, reads

    def __getitem__(self, name: str) -> Any:
        self.reads[self.place, name] = entry = self.table[name]
        return entry

    def __contains__(self, name: object) -> bool:
        return name in self.table

    def __iter__(self) -> Iterator[str]:
        return iter(self.table)

    def __len__(self) -> int:
        return len(self.table)


class Derivations:
    def __init__(self) -> None:
        self._done: dict[object, list[tuple[Reads, Work, Answer]]] = {}

    def derive(self, work: Work, method: Callable[[Work], Answer]) -> tuple[Work, Answer]:
        """The work, which must be fresh, after the method has run on it; or the like from an earlier version."""
        model, ask, numbers = work.model, work.ask, work.model.numbers
        if work.cautious or work.case.supposed or work.case.foreseen:
            return work, method(work)
        tables = [ask.at, numbers.values, *({} if data is None else data.columns for data in numbers.data)]
        asked = (ask.find, ask.target, ask.loss, ask.action, ask.event, ask.rule, *ask.options.items())
        key = (asked, *map(frozenset, tables))
        for reads, earlier, answer in self._done.setdefault(key, []):
            if all(_same(tables[place][name], entry) for (place, name), entry in reads.items()):
                again = earlier.copy()
                again.model, again.ask = earlier.model.with_numbers(numbers), replace(earlier.ask, at=ask.at)
                return again, answer
        reads = {}
        at, values, *columns = (_Watched(table, place, reads) for place, table in enumerate(tables))
        data = tuple(None if old is None else Data(new, old.frequency) for old, new in zip(numbers.data, columns))
        work.model, work.ask = model.with_numbers(watched := Numbers(values, data)), replace(ask, at=at)
        answer = method(work)
        if work.model.numbers is watched and work.ask.at is at:
            work.model, work.ask = work.model.with_numbers(numbers), replace(work.ask, at=ask.at)
            self._done[key].append((dict(reads), work.copy(), answer))
        return work, answer


def _same(one: Any, other: Any) -> bool:
    return list(one) == list(other) if hasattr(one, "__len__") else one == other
