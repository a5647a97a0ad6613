"""Time the same work under several libraries, check that they agree, and print the ratios."""

import gc
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any


@dataclass
class Case:
    """One job. `runs` maps each library to the function that is timed; "loadstone" and `rival` must be there."""

    name: str
    runs: Mapping[str, Callable[[], Any]]
    target: float | None = None
    """How many times faster than `rival` Loadstone should be."""
    rival: str = "datasets"
    summary: Callable[[Any], Any] = lambda result: result
    """Turns a run's result into something to compare, outside the timing."""
    compared: tuple[str, ...] | None = None
    """The libraries whose summaries must equal Loadstone's. By default, all."""
    before: Callable[[], Any] = lambda: None
    """Runs before each timing, for example to empty the caches."""
    repeats: int = 5
    per: int = 1
    """The number of rows or calls to divide the time by."""
    seconds: dict[str, float] = field(default_factory=dict)


# A library that has used this many seconds on a case is not timed again.
ENOUGH_SECONDS = 4


def measure(case: Case) -> None:
    """Keep each library's best time. The libraries take turns, so that noise falls on all alike."""
    times: dict[str, list[float]] = {library: [] for library in case.runs}
    summaries = {}
    compared = {"loadstone", *(case.runs if case.compared is None else case.compared)}
    for _ in range(case.repeats):
        for library, run in case.runs.items():
            if sum(times[library]) > ENOUGH_SECONDS:
                continue
            case.before()
            gc.collect()
            start = time.perf_counter()
            result = run()
            times[library].append(time.perf_counter() - start)
            if library in compared and library not in summaries:
                summaries[library] = case.summary(result)
            del result
    for library, summary in summaries.items():
        if summary != summaries["loadstone"]:
            raise AssertionError(f"{case.name}: {library} and loadstone give different results")
    case.seconds = {library: min(taken) / case.per for library, taken in times.items()}


def duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3), ("µs", 1e-6)):
        if seconds >= 0.9995 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds * 1e9:.3g} ns"


HEADER = "| work | Loadstone | rival | times faster | target | others |\n|---|---|---|---|---|---|"


def report(case: Case) -> str:
    """A measured case as a row of a Markdown table."""
    others = dict(case.seconds)
    ours, theirs = others.pop("loadstone"), others.pop(case.rival)
    target = "" if case.target is None else f"{case.target:g}" + " (missed)" * (theirs / ours < case.target)
    rest = ", ".join(f"{library} {duration(seconds)}" for library, seconds in others.items())
    cells = [
        case.name,
        duration(ours),
        f"{case.rival} {duration(theirs)}",
        f"{theirs / ours:.1f}",
        target,
        rest,
    ]
    return f"| {' | '.join(cells)} |"
