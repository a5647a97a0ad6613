"""The kinds of parameter. Each knows its values, their other spellings and the variables that a value gives."""

import re
from collections.abc import Mapping
from functools import cached_property
from itertools import combinations
from typing import Any

from loadstone.errors import brief, suggest

LATEST = "latest"
SIDES = {"lang1": "first", "lang2": "second"}
"""The keywords that give a pair one language at a time, and the names of those languages in a template."""
RESERVED = {
    *("cache_dir", "config", "data_dir", "data_files", "download_config", "download_mode", "features"),
    *("keep_in_memory", "locked", "name", "num_proc", "path", "revision", "save_infos", "split", "storage_options"),
    *("streaming", "token", "trust_remote_code", "use_auth_token", "verification_mode"),
}
"""What `load_dataset` takes for its own arguments, and so never passes on."""


class Param:
    """One of a list of choices. Subclasses are the other kinds."""

    def __init__(self, name: str, declared: Mapping[str, Any]) -> None:
        self.name = name
        self.declared = declared
        self.default: str | None = declared.get("default")
        self.is_open = not declared.keys() & {"choices", "languages"}

    def values(self) -> list[str]:
        """The values that can be listed, in their canonical spelling."""
        return list(self.declared["choices"])

    def spellings(self) -> list[str]:
        """What to suggest for a slip."""
        return self.values()

    def table_keys(self) -> list[str]:
        return self.values()

    def canonical(self, text: str) -> str | None:
        """The value that `text` spells, if any."""
        return text if text in self.declared["choices"] else None

    def complaint(self, text: str) -> str:
        """Why `text` is no value."""
        return f"{brief(text)} is no choice of {self.name}. {suggest(text, self.spellings())}"

    def variables(self, value: str) -> dict[str, str]:
        return self._with_tables(self.name, value)

    def _with_tables(self, variable: str, value: str) -> dict[str, str]:
        tables = self.declared.get("tables", {}).items()
        return {variable: value} | {f"{variable}.{key}": row.get(value, row.get("*", value)) for key, row in tables}


class Date(Param):
    """A day as YYYYMMDD, or `latest`. Any day will do, unless there are choices."""

    def values(self) -> list[str]:
        return list(self.declared.get("choices") or [compact_date(self.default or "") or LATEST])

    def canonical(self, text: str) -> str | None:
        choices = self.declared.get("choices")
        if text == LATEST:
            return max(choices) if choices else LATEST
        day = compact_date(text)
        return day if not choices or day in choices else None

    def complaint(self, text: str) -> str:
        if not self.is_open:
            return super().complaint(text)
        return f"{self.name} must be a date written as YYYYMMDD or YYYY-MM-DD, or {LATEST!r}, not {brief(text)}."

    def variables(self, value: str) -> dict[str, str]:
        fields = {"year": value[:4], "month": value[4:6], "day": value[6:]}
        return super().variables(value) | {f"{self.name}.{field}": text for field, text in fields.items()}


class Language(Param):
    """One of the choices, or any other well-formed code."""

    def __init__(self, name: str, declared: Mapping[str, Any]) -> None:
        super().__init__(name, declared)
        self.is_open = True

    def canonical(self, text: str) -> str | None:
        return text if re.fullmatch(r"[a-z]{2,3}(-[a-z]{1,12}){0,3}", text) else super().canonical(text)

    def complaint(self, text: str) -> str:
        return f"{brief(text)} is no language code. {suggest(text, self.spellings())}"


class Pair(Param):
    """Two languages in either order: one of the listed pairs, or any two of the listed languages."""

    def pairs(self) -> list[Any]:
        return list(self.declared.get("choices") or combinations(self.declared["languages"], 2))

    def values(self) -> list[str]:
        return [f"{first}-{second}" for first, second in self.pairs()]

    def spellings(self) -> list[str]:
        return self.values() + [f"{second}-{first}" for first, second in self.pairs()]

    def table_keys(self) -> list[str]:
        """The languages."""
        return list(self.declared.get("languages") or dict.fromkeys(code for pair in self.pairs() for code in pair))

    def canonical(self, text: str) -> str | None:
        return "-".join(self._sides(text)) or None

    def variables(self, value: str) -> dict[str, str]:
        variables = {self.name: value}
        for side, language in zip(SIDES.values(), self._sides(value), strict=True):
            variables |= self._with_tables(f"{self.name}.{side}", language)
        return variables

    @cached_property
    def _listed(self) -> set[tuple[str, ...]]:
        return set(map(tuple, self.declared.get("choices", ())))

    def _sides(self, text: str) -> list[str]:
        """The languages in the spec's order, or none. A code may have hyphens of its own, so each one is tried."""
        languages = self.declared.get("languages", [])
        for hyphen in re.finditer("-", text):
            sides = [text[: hyphen.start()], text[hyphen.end() :]]
            if sides[0] != sides[1] and all(side in languages for side in sides):
                return sorted(sides, key=languages.index)
            for ordered in sides, sides[::-1]:
                if tuple(ordered) in self._listed:
                    return ordered
        return []


def params_of(config: Mapping[str, Any]) -> dict[str, Param]:
    kinds = {"choice": Param, "date": Date, "language": Language, "language_pair": Pair}
    return {name: kinds[param.get("type", "choice")](name, param) for name, param in config.get("params", {}).items()}


def compact_date(text: str) -> str | None:
    """A real day as YYYYMMDD, from that or from YYYY-MM-DD."""
    if not re.fullmatch(r"\d{8}|\d{4}-\d\d-\d\d", text, re.ASCII):
        return None
    from datetime import date

    try:
        return date.fromisoformat(text).isoformat().replace("-", "")
    except ValueError:
        return None
