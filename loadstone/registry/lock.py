"""A lock file: the sha256 and size of each file, and the rows of each source."""

import json
import re
from typing import Any, NamedTuple, Self

from loadstone.errors import SpecError
from loadstone.plan import Resource
from loadstone.registry.problems import InvalidSpecError, Problem

FORMAT = 1
EVERY_CONFIG = "*"

Rows = int | list[int]
"""A source's rows, or those of each of its parts."""


class Lock(NamedTuple):
    """Entries are checked as they are used, since a lock may have thousands and a load needs a few."""

    path: str
    version: str | None
    """None when there is no lock file."""
    files: dict[str, Any]
    rows: dict[str, Any]

    @classmethod
    def read(cls, path: str) -> Self:
        try:
            with open(path, "rb") as file:
                body = json.load(file)
        except FileNotFoundError:
            return cls(path, None, {}, {})
        except json.JSONDecodeError as error:
            raise _damaged(path, error.msg, error.lineno, error.colno) from None
        except (OSError, ValueError, RecursionError) as error:
            raise _damaged(path, str(error)) from None
        match body:
            case {"format": int(found)} if found > FORMAT:
                raise SpecError(f"{path} has lock format {found}, and this Loadstone reads {FORMAT}. Upgrade it.")
            case {"format": int(), "version": str(version), "files": dict(files), "rows": dict(rows)}:
                return cls(path, version, files, rows)
        raise _damaged(path, "it must have format, version, files and rows")

    def text(self) -> str:
        """The file's content: sorted, with an entry on each line, so that its diffs can be read."""
        sections = [f'"format": {FORMAT}', f'"version": {json.dumps(self.version)}']
        for name, entries in ("files", self.files), ("rows", self.rows):
            lines = ",".join(f"\n    {json.dumps(key)}: {json.dumps(entries[key])}" for key in sorted(entries))
            sections.append(f'"{name}": {{{lines}\n  }}')
        return "{\n  " + ",\n  ".join(sections) + "\n}\n"

    def check(self) -> None:
        """Check every entry."""
        for key in self.files:
            self.pinned(key, Resource(key))
        for config, sources in self.rows.items():
            for source in sources if isinstance(sources, dict) else [""]:
                self.rows_of(config, source)

    def pinned(self, key: str, resource: Resource) -> Resource:
        """`resource` with the digest and size locked under `key`, if any."""
        if key not in self.files:
            return resource
        match entry := self.files[key]:
            case {"sha256": str(digest)} if re.fullmatch("[0-9a-f]{64}", digest) and _is_count(entry.get("size") or 0):
                return resource._replace(digest=f"sha256:{digest}", size=entry.get("size"), locked=True)
        raise _damaged(self.path, f"the entry of {key.partition('?')[0]} must have a sha256 and a size")

    def rows_of(self, config: str, source: str) -> Rows | None:
        sources = self.rows.get(config, self.rows.get(EVERY_CONFIG, {}))
        if isinstance(sources, dict):
            rows: Rows | None = sources.get(source)
            if rows is None or all(map(_is_count, rows if isinstance(rows, list) else [rows])):
                return rows
        raise _damaged(self.path, f"the rows of {config} must be a count, or a list of counts, for each source")


def total(rows: Rows) -> int:
    return sum(rows) if isinstance(rows, list) else rows


def _is_count(value: Any) -> bool:
    return type(value) is int and value >= 0


def _damaged(path: str, cause: str, line: int = 1, column: int = 1) -> SpecError:
    message = f"The lock is damaged: {cause}. Restore it, or delete it and run `loadstone lock`."
    return InvalidSpecError([Problem(path, line, column, message)])
