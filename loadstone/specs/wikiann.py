"""CoNLL columns whose tokens start with their language, as in `en:Ada`."""

from collections.abc import Iterator

from loadstone.builders.base import Chunk
from loadstone.builders.conll import ConllBuilder
from loadstone.fetch.file import File


class WikiAnn(ConllBuilder):
    def read_file(self, file: File) -> Iterator[Chunk]:
        import pyarrow as pa
        import pyarrow.compute as pc

        for chunk in super().read_file(file):
            marked, tags = (chunk.table[name].combine_chunks() for name in ("tokens", "ner_tags"))
            halves = pc.split_pattern(marked.values, ":", max_splits=1)
            langs, tokens = (pa.ListArray.from_arrays(marked.offsets, pc.list_element(halves, at)) for at in (0, 1))
            spans = pa.array(map(_spans, tokens.to_pylist(), tags.to_pylist(), strict=True), pa.list_(pa.string()))
            yield chunk._replace(table=pa.table({"tokens": tokens, "ner_tags": tags, "langs": langs, "spans": spans}))


def _spans(tokens: list[str], tags: list[str]) -> list[str]:
    """An I- tag that continues no entity of its type starts one."""
    spans: list[str] = []
    for token, tag, before in zip(tokens, tags, ["O", *tags], strict=False):
        if tag.startswith("I-") and tag[2:] == before[2:]:
            spans[-1] += f" {token}"
        elif tag != "O":
            spans.append(f"{tag[2:]}: {token}")
    return spans
