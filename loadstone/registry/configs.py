"""From a config's name and keyword arguments to one config of a spec, with a value for each parameter."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import product
from typing import Any, NamedTuple

from loadstone.errors import UsageError, brief, close_matches, some, suggest
from loadstone.registry.calls import call_text
from loadstone.registry.params import RESERVED, SIDES, Pair, Param, params_of
from loadstone.registry.template import fill, pieces


class Config:
    """One shape of a dataset: the spec's top level, with the keys of an entry of `configs` in their place."""

    def __init__(self, key: str, body: Mapping[str, Any]) -> None:
        self.key = key
        self.body = body
        self.params = params_of(body)
        self.pair = next((param for param in self.params.values() if isinstance(param, Pair)), None)
        self.keywords = [*self.params, *(SIDES if self.pair else ())]

    def variables(self, values: Mapping[str, str]) -> dict[str, str]:
        variables = {"config": self.key}
        for name, value in values.items():
            variables |= self.params[name].variables(value)
        return variables

    def name(self, values: Mapping[str, str]) -> str:
        return str(fill(self.body["config_name"][0], self.variables(values)))

    def names(self) -> Iterator[str]:
        return map(self.name, self.listed_values())

    def listed_values(self) -> Iterator[dict[str, str]]:
        for values in product(*(param.values() for param in self.params.values())):
            yield dict(zip(self.params, values, strict=True))

    @property
    def is_finite(self) -> bool:
        """Whether `listed_values` are all the values there are."""
        return not any(param.is_open for param in self.params.values())

    def read_name(self, name: str) -> Iterator[dict[str, str]]:
        """The values for which `name` is one of this config's names."""
        for template in self.body["config_name"]:
            for keywords in self._match(pieces(template.replace("${config}", self.key)), name):
                # Two languages may both exist and yet make no pair.
                with suppress(UsageError):
                    yield self.read_keywords(keywords)

    def read_keywords(self, keywords: Mapping[str, Any]) -> dict[str, str]:
        """The canonical values of the parameters that `keywords` gives."""
        for keyword in keywords:
            if keyword not in self.keywords:
                known = [*self.keywords, *close_matches(keyword, sorted(RESERVED), 1)]
                hint = suggest(keyword, known) if known else "It takes none."
                raise UsageError(f"there is no parameter {keyword!r}. {hint}")
        values = {name: _value(self.params[name], given) for name, given in keywords.items() if name in self.params}
        if self.pair and keywords.keys() & SIDES:
            sides = _value(self.pair, _languages(self.pair, keywords))
            values = _agreed(values, {self.pair.name: sides})
        return values

    def completed(self, values: Mapping[str, str]) -> dict[str, str]:
        """`values` with the defaults, in the spec's order."""
        for name, param in self.params.items():
            if name not in values and param.default is None:
                raise UsageError(f"choose a value for {name}, from {some(param.values())}.")
        return {name: values.get(name) or _value(param, param.default) for name, param in self.params.items()}

    def _match(self, template: list[str], text: str) -> Iterator[dict[str, str]]:
        literal, *rest = template
        if not rest and text == literal:
            yield {}
        if not rest or not text.startswith(literal):
            return
        name, _, side = rest[0].partition(".")
        param = self.params[name]
        keyword = next((keyword for keyword in SIDES if SIDES[keyword] == side), name)
        for end in range(len(literal) + 1, len(text) + 1):
            head = text[len(literal) : end]
            if head in param.table_keys() if side else param.canonical(head):
                yield from ({keyword: head, **others} for others in self._match(rest[1:], text[end:]))


class Choice(NamedTuple):
    config: Config
    values: dict[str, str]


def choose(
    configs: list[Config], default: str | None, path: str, name: str | None, keywords: Mapping[str, Any]
) -> Choice:
    """The config and values that a request means. `path` is the dataset as the user wrote it."""
    keywords = {keyword: value for keyword, value in keywords.items() if value is not None}
    config = None
    try:
        config, values = Choice(_unnamed(configs, default, keywords), {}) if name is None else _named(configs, name)
        return Choice(config, config.completed(_agreed(values, config.read_keywords(keywords))))
    except UsageError as error:
        words = [name] if name else []
        words += ["-".join(map(str, keywords.values()))] if keywords else []
        call = working_call([config] if config else configs, path, ".".join(map(str, words)))
        is_request = words and keywords.keys() <= {keyword for each in configs for keyword in each.keywords}
        reason = is_request and _why_absent(configs[0].body.get("absent", {}), words)
        raise UsageError(f"{path}: {reason or error}").with_example(None if reason else call) from None


def _why_absent(reasons: Mapping[str, str], words: list[str]) -> str | None:
    """What the spec says of a config that people ask for, and that it does not have."""
    from fnmatch import fnmatchcase

    name = ".".join(map(str, words))
    found = (reason for pattern, reason in reasons.items() if fnmatchcase(name, pattern))
    return next((f"the config {brief(name)} does not exist. {reason.strip()}" for reason in found), None)


def working_call(configs: list[Config], path: str, wanted: str = "") -> str:
    """A call that loads the config whose name is nearest to `wanted`."""
    names = _spellings(configs) if wanted else [next(configs[0].names())]
    name = (close_matches(wanted, names) or names)[0]
    return call_text("load_dataset", path, None if name == "default" else name)


def _named(configs: list[Config], name: str) -> Choice:
    found: list[Choice] = []
    for config in configs if isinstance(name, str) else ():
        for values in config.read_name(name):
            if (config, values) not in found:
                found.append(Choice(config, values))
    found = found or [Choice(config, {}) for config in configs if config.key == name]
    if len(found) > 1:
        meanings = " or ".join(f"{choice.config.key} with {choice.values}" for choice in found)
        raise UsageError(f"the config name {name!r} may mean {meanings}. Give the parameters as keywords.")
    if not found and any(str(name) in each.body.get("splits", each.body["files"]) for each in configs):
        raise UsageError(f"{brief(name)} is a split, and stands where a config belongs. Give it as the split.")
    if not found:
        raise UsageError(f"there is no config {brief(name)}. {suggest(str(name), _spellings(configs))}")
    return found[0]


def _unnamed(configs: list[Config], default: str | None, keywords: Mapping[str, Any]) -> Config:
    """The default config, or else the only one that takes these keywords."""
    able = [config for config in configs if keywords.keys() <= set(config.keywords)] or configs
    if keywords and len(able) > 1:
        able = [config for config in able if _takes(config, keywords)] or able
    for config in able:
        if config.key == default or len(able) == 1:
            return config
    raise UsageError(f"choose a config, from {some(name for config in able for name in config.names())}.")


def _takes(config: Config, keywords: Mapping[str, Any]) -> bool:
    with suppress(UsageError):
        return bool(config.read_keywords(keywords))
    return False


def _spellings(configs: list[Config]) -> list[str]:
    """Every config's name, then its aliases and the names with a pair the other way round."""
    names = [name for config in configs for name in config.names()]
    for config in configs:
        for spelled in product(*(param.spellings() for param in config.params.values())):
            variables = {"config": config.key, **dict(zip(config.params, spelled, strict=True))}
            names += [name for name in fill(config.body["config_name"], variables) if "${" not in name]
    return list(dict.fromkeys(names))


def _languages(pair: Pair, keywords: Mapping[str, Any]) -> list[str]:
    for keyword in SIDES:
        if keyword not in keywords:
            raise UsageError(f"give both lang1 and lang2: {keyword} is missing.")
        if (language := str(keywords[keyword])) not in pair.table_keys():
            raise UsageError(f"there is no language {brief(language)}. {suggest(language, pair.table_keys())}")
    return [keywords[keyword] for keyword in SIDES]


def _value(param: Param, given: Any) -> str:
    text = "-".join(map(str, given)) if isinstance(param, Pair) and isinstance(given, list | tuple) else str(given)
    if value := param.canonical(text):
        return value
    raise UsageError(param.complaint(text))


def _agreed(values: dict[str, str], more: dict[str, str]) -> dict[str, str]:
    for name in values.keys() & more.keys():
        if values[name] != more[name]:
            raise UsageError(f"{name} is given twice, as {values[name]!r} and as {more[name]!r}. Give it once.")
    return values | more
