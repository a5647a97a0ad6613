"""What the schema cannot say about `params` and `config_name`."""

from collections import Counter
from collections.abc import Iterator
from math import comb, prod

from loadstone.errors import suggest
from loadstone.registry.configs import Config
from loadstone.registry.declared import listed
from loadstone.registry.params import RESERVED, SIDES, Date, Pair, Param, compact_date
from loadstone.registry.schema import Fault
from loadstone.registry.template import placeholders

MAX_PARAMS = 16
MAX_VARIANTS = 200_000


def param_faults(config: Config) -> Iterator[Fault]:
    if len(config.params) > MAX_PARAMS or prod(map(_value_count, config.params.values())) > MAX_VARIANTS:
        limit = f"{MAX_PARAMS} parameters, whose values combine in {MAX_VARIANTS:,} ways"
        yield Fault(("params",), f"A config may have {limit}. Split the spec into several.", key=True)
        return
    for name, param in config.params.items():
        if name in RESERVED or name in SIDES:
            yield Fault(("params", name), f"{name!r} is a keyword of load_dataset. Rename this parameter.", key=True)
        if isinstance(param, Pair) and param is not config.pair:
            yield Fault(("params", name), "There can be one language_pair. Make this one a choice.", key=True)
        for fault in list(_choice_faults(param)) or _value_faults(param):
            yield fault._replace(path=("params", name, *fault.path))


def name_faults(config: Config) -> Iterator[Fault]:
    """A name must tell every parameter, and an alias all those without a default."""
    sides = {f"{config.pair.name}.{side}" for side in SIDES.values()} if config.pair else set()
    allowed = ["config", *config.params, *sorted(sides)]
    for index, template in enumerate(listed(config.body["config_name"])):
        used = set(placeholders(template))
        for name in sorted(used - set(allowed)):
            yield Fault(("config_name", index), f"A config's name cannot use {name!r}. {suggest(name, allowed)}")
        for name, param in config.params.items():
            told = name in used or (param is config.pair and sides <= used)
            if not told and used <= set(allowed) and (index == 0 or param.default is None):
                yield Fault(("config_name", index), f"This name does not tell the {name}. Add ${{{name}}} to it.")


def _value_count(param: Param) -> int:
    return max(len(param.declared.get("choices", ())), comb(len(param.declared.get("languages", ())), 2), 1)


def _choice_faults(param: Param) -> Iterator[Fault]:
    declared = param.declared
    if isinstance(param, Pair):
        if ("choices" in declared) == ("languages" in declared):
            yield Fault((), "Give either choices (the pairs) or languages (any two make a pair).", key=True)
        elif twice := [name for name, count in Counter(param.spellings()).items() if count > 1]:
            yield Fault((), f"{twice[0]!r} names two pairs. List each pair once, in one order.", key=True)
    elif "languages" in declared:
        yield Fault(("languages",), "Only a language_pair has languages. Use choices, or add its type.", key=True)
    elif isinstance(param, Date):
        for index, choice in enumerate(declared.get("choices", ())):
            if compact_date(choice) != choice:
                yield Fault(("choices", index), f"{choice!r} is no date. Write it as YYYYMMDD.")
    elif "choices" not in declared:
        yield Fault((), "Add the missing key 'choices', the list of this parameter's values.", key=True)


def _value_faults(param: Param) -> Iterator[Fault]:
    if param.default is not None and not param.canonical(param.default):
        yield Fault(("default",), param.complaint(param.default))
    keys = dict.fromkeys(param.table_keys())
    for name, table in param.declared.get("tables", {}).items():
        for key in table:
            if key != "*" and key not in keys and not (isinstance(param, Date) and param.canonical(key) == key):
                yield Fault(("tables", name, key), f"{key!r} is not among the choices. {suggest(key, keys)}", key=True)
