"""What a check finds, and what a spec declares that it will find."""

from collections.abc import Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

EXAMPLES = 3


class Example(NamedTuple):
    row: int
    """Counted from 0 in the finding's split."""
    value: str
    note: str = ""


class Finding(NamedTuple):
    kind: str
    """constant, empty, duplicates, overlap, script, language, lock or declaration."""
    message: str
    split: str | None = None
    column: str | None = None
    rows: int | None = None
    """How many rows it concerns, where they were all counted."""
    examples: Sequence[Example] = ()
    config: str | None = None
    reason: str | None = None
    """Why the spec expects it, if it does."""


class Declaration(NamedTuple):
    """An entry of a spec's `expected`. Its config, split and column are globs."""

    finding: str
    reason: str
    config: str = "*"
    split: str = "*"
    column: str = "*"
    rows: str | None = None

    def covers(self, config: str | None, split: str | None) -> bool:
        return _matches(config, self.config) and _matches(split, self.split)

    def explains(self, finding: Finding) -> bool:
        return (
            finding.kind == self.finding
            and self.covers(finding.config, finding.split)
            and _matches(finding.column, self.column)
            and self.rows in (None, str(finding.rows))
        )

    def __str__(self) -> str:
        given = {key: value for key, value in self._asdict().items() if value not in (None, "*") and key != "reason"}
        return ", ".join(f"{key}: {value}" for key, value in given.items())


def judged(
    findings: Sequence[Finding], expected: Sequence[Mapping[str, Any]], skipped: Sequence[tuple[str, str | None]]
) -> Iterator[Finding]:
    """The findings with their reasons, then one for each declaration that explains none.

    `skipped` are the configs and splits that were not looked at, where a declaration may still hold. None is any split.
    """
    declarations = [Declaration(**entry) for entry in expected]
    for finding in findings:
        yield finding._replace(reason=next((each.reason for each in declarations if each.explains(finding)), None))
    for each in declarations:
        may_hold_elsewhere = any(each.covers(config, split or each.split) for config, split in skipped)
        if not may_hold_elsewhere and not any(map(each.explains, findings)):
            yield Finding("declaration", f"The spec expects {{{each}}}, which no longer holds. Correct or remove it.")


def _matches(name: str | None, glob: str) -> bool:
    return name == glob or fnmatchcase(name or "", glob)
