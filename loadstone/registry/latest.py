"""Turn `latest` into a real date, which then holds until a refresh."""

from loadstone.builders.lookup import builder_class
from loadstone.errors import DataError, UsageError
from loadstone.registry.configs import Choice
from loadstone.registry.find import is_remote
from loadstone.registry.params import LATEST, Date, compact_date
from loadstone.registry.published import folders_of, page_reader
from loadstone.registry.template import fill
from loadstone.store.cache import Cache
from loadstone.store.records import key_of


def dated(choice: Choice, spec_path: str, cache: Cache, refresh: bool, ask: bool = True) -> Choice:
    """Without `ask`, a date that the cache does not remember stays `latest`."""
    config, values = choice
    for name, param in config.params.items():
        if isinstance(param, Date) and values[name] == LATEST:
            key = key_of(spec_path, config.key, config.body["builder"], config.body["files"], name, values)
            date = None if refresh else cache.read("latest", key)
            if date is None and ask:
                date = _newest(Choice(config, values), name, is_remote(spec_path))
                cache.write("latest", key, date)
            values = values | {name: date or LATEST}
    return Choice(config, values)


def is_undated(choice: Choice) -> bool:
    return any(
        isinstance(param, Date) and choice.values[name] == LATEST for name, param in choice.config.params.items()
    )


def _newest(choice: Choice, name: str, anonymous: bool) -> str:
    config, values = choice
    builder, folders = config.body["builder"], folders_of(fill(config.body["files"], config.variables(values)))
    date = builder_class(builder).latest_date(values, page_reader(next(folders, None), anonymous))
    if date is None:
        raise UsageError(f"The builder {builder} knows of no latest {name}. Give one, as {name}='YYYYMMDD'.")
    if compact := compact_date(date):
        return compact
    raise DataError(f"The builder {builder} gave {date!r} as the latest {name}, which is no date.")
