"""The config that a page's pickers stand for, and what its spec says. No publisher is asked."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from loadstone.errors import NotFoundError, UsageError, brief, suggest
from loadstone.info import DatasetInfo, SplitInfo
from loadstone.registry.configs import Choice, Config, choose
from loadstone.registry.params import SIDES, Date, Pair
from loadstone.registry.resolve import Request
from loadstone.registry.spec import Spec, open_spec
from loadstone.store.cache import Cache
from loadstone.viewer.listing import Listed

_LABELS = {"lang": "language", "lang1": "language", "lang2": "and", "pair": "languages"}


class Picker(NamedTuple):
    name: str
    value: str
    options: Sequence[str]
    """With none, the value is typed."""

    @property
    def label(self) -> str:
        name = self.name.removeprefix("p.")
        return _LABELS.get(name, name.replace("_", " "))


class Picked(NamedTuple):
    config: str | None
    pickers: list[Picker]
    card: DatasetInfo
    problem: str | None = None
    """Why these choices make no config."""


def pick(listed: Listed, arguments: Mapping[str, str], cache: Cache) -> Picked:
    """`config` is a config's whole name, or else the key of one whose parameters are given as `p.NAME`."""
    wanted = arguments.get("config")
    if listed.configs is None:
        return _of_spec(open_spec(listed.path, cache, listed.is_trusted), wanted, arguments)
    if wanted is not None and wanted not in listed.configs:
        raise NotFoundError(f"There is no config {brief(wanted)}. {suggest(wanted, listed.configs)}")
    name = wanted or ("default" if "default" in listed.configs else next(iter(listed.configs), None))
    return Picked(name, [Picker("config", name, listed.configs)] if name and listed.configs[1:] else [], DatasetInfo())


def _of_spec(spec: Spec, wanted: str | None, arguments: Mapping[str, str]) -> Picked:
    by_key = {config.key: config for config in spec.configs}
    if wanted is None or wanted in by_key:
        config = by_key.get(wanted or spec.default, spec.configs[0])
        values = {name: param.default or param.values()[0] for name, param in config.params.items()}
    else:
        config, values = choose(spec.configs, spec.default, spec.name, wanted, {})
    values = config.read_keywords(values)
    pickers = [_chosen(picker, arguments) for picker in _pickers(config, values)]
    problem = None
    try:
        values = config.read_keywords({picker.name.removeprefix("p."): picker.value for picker in pickers})
    except UsageError as error:
        problem = str(error)[0].upper() + str(error)[1:]
    if len(by_key) > 1:
        pickers.insert(0, Picker("config", config.key, list(by_key)))
    return Picked(config.name(values), pickers, _card(Request.chosen(spec, Choice(config, values))), problem)


def _pickers(config: Config, values: Mapping[str, str]) -> list[Picker]:
    pickers = []
    for name, param in config.params.items():
        # Any two of a hundred languages are too many pairs for one list.
        if isinstance(param, Pair) and "languages" in param.declared:
            sides = param.variables(values[name])
            pickers += [Picker(f"p.{key}", sides[f"{name}.{SIDES[key]}"], param.table_keys()) for key in SIDES]
        else:
            is_typed = isinstance(param, Date) and param.is_open
            pickers.append(Picker(f"p.{name}", values[name], [] if is_typed else param.values()))
    return pickers


def _chosen(picker: Picker, arguments: Mapping[str, str]) -> Picker:
    return picker._replace(value=arguments.get(picker.name) or picker.value)


def _card(request: Request) -> DatasetInfo:
    prose = {key: request.body.get(key, "").strip() for key in ("description", "citation", "homepage", "license")}
    return DatasetInfo(
        **prose,
        status=request.body.get("status", "").strip(),
        version=request.spec.version,
        splits={name: SplitInfo(name) for name in request.body["splits"]},
    )
