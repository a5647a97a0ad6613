"""The Python that loads what a page shows."""

from loadstone.registry.calls import call_text
from loadstone.viewer.opening import Wanted


def snippet(wanted: Wanted, is_streamed: bool) -> str:
    listed, config, split = wanted
    if listed.is_saved:
        call = call_text("load_from_disk", listed.path)
    else:
        keywords = {**listed.keywords, "split": split, "streaming": is_streamed or None}
        call = call_text("load_dataset", listed.path, config, **keywords)
    return f"from loadstone import {call.partition('(')[0]}\n\ndataset = {call}"
