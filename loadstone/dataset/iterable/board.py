"""What a stream and its copies in DataLoader workers tell each other, through shared memory."""

import json
import os
import zlib
from multiprocessing.context import get_spawning_popen
from multiprocessing.sharedctypes import RawArray
from typing import Any

from loadstone.errors import DataError
from loadstone.features import Features

_EPOCH, _WITH_WORKERS, _FIRST_TYPE = range(3)
_CELLS = 512


class Board:
    def __init__(self, epoch: int = 0) -> None:
        self._start(epoch)

    def _start(self, epoch: int) -> None:
        self._cells, self._owner = RawArray("q", _CELLS), os.getpid()
        self._cells[_EPOCH] = epoch

    def __reduce__(self) -> tuple[Any, ...]:
        return Board, (self.epoch,), vars(self) if get_spawning_popen() else None

    @property
    def epoch(self) -> int:
        return int(self._cells[_EPOCH])

    def set_epoch(self, epoch: int) -> None:
        """It reaches workers that persist, too."""
        if self._owner != os.getpid():  # A forked rank goes its own way.
            self._start(epoch)
        self._cells[_EPOCH], self._cells[_WITH_WORKERS] = epoch, False

    @property
    def is_with_workers(self) -> bool:
        """Whether the latest pass was made by workers."""
        return bool(self._cells[_WITH_WORKERS])

    def note_reader(self, is_worker: bool) -> None:
        self._cells[_WITH_WORKERS] = is_worker

    def compare_types(self, features: Features) -> None:
        """Each worker takes the types of a map or a generator from its own first rows, so they may disagree."""
        for at, name in zip(range(_FIRST_TYPE, _CELLS), sorted(features), strict=False):
            spelling = json.dumps(Features({name: features[name]}).to_dict(), sort_keys=True)
            if '"null"' in spelling:  # Still to be decided.
                continue
            mark = zlib.crc32(spelling.encode()) + 1
            if self._cells[at] not in (0, mark):
                raise DataError(
                    f"One worker has {features[name]!r} in the column {name!r}, and another has not. "
                    "A stream's types cannot change midway, so declare them with features=."
                )
            self._cells[at] = mark
