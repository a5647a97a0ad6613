"""Parallel text."""

from tests.catalog.contract import Layout, Real
from tests.support.files import gzipped, tar_gz, zipped

_SPLITS = {"train": "train", "validation": "dev", "test": "test"}


def _ntrex(entry):
    if language := entry["config"]:
        other = "spa" if language == "eng" else "eng"
        yield f"{language}-{other}", "test", entry["rows"], {language: entry["first_row"]}


def _flores(entry):
    for member, rows in entry["rows"].items():
        _, part, pair, language = member.split(".")
        yield pair, part, rows, {language: entry["first_row"][member]}


def _sides(row):
    return row["translation"]


def _lines(part, language):
    return f" {part}\r{language}\u2028one \n\n"


def _pairs(part, languages):
    first = {language: f" {part}\r{language}\u2028one " for language in languages}
    return [{"translation": first}, {"translation": dict.fromkeys(languages, "")}]


def _opus100(pair, archive, folder, splits):
    languages = pair.split("-")
    members = {
        f"opus-100-corpus/v1.0/{folder}/{pair}/opus.{pair}-{_SPLITS[split]}.{language}": _lines(split, language)
        for language in reversed(languages)
        for split in splits
    }
    files = {f"opus-100-corpus-{archive}-v1.0.tar.gz": tar_gz(members)}
    return Layout("opus100", pair, files, {split: _pairs(split, languages) for split in splits})


def _multi30k(pair, *extra):
    parts = {"train": "train", "validation": "val", "test": "test_2016_flickr"} | {part: part for part in extra}
    languages = pair.split("-")
    files = {f"{part}.{each}.gz": gzipped(_lines(part, each)) for part in parts.values() for each in languages}
    return Layout("multi30k", pair, files, {split: _pairs(part, languages) for split, part in parts.items()})


def news_commentary(german):
    members = {
        "News-Commentary.de-en.en": " Gold\rrises \nHeading\n",
        "News-Commentary.de-en.de": german,
        "News-Commentary.de-en.ids": "de/a.xml\ten/a.xml\t1\t1\n",
    }
    rows = [
        {"id": "0", "translation": {"de": "Gold\x85steigt", "en": "Gold\rrises"}},
        {"id": "1", "translation": {"de": "", "en": "Heading"}},
    ]
    return Layout("news_commentary", "de-en", {"de-en.txt.zip": zipped(members)}, {"train": rows})


OPUS100 = _opus100("de-en", "de-en", "supervised", _SPLITS)
NEWS_COMMENTARY = news_commentary("Gold\x85steigt\n\n")
CHECKS = [
    Real("flores", _flores, _sides),
    Real("ntrex", _ntrex, _sides),
    _multi30k("de-en", "test_2017_flickr", "test_2017_mscoco", "test_2018_flickr"),
    _multi30k("cs-fr", "test_2018_flickr"),
    NEWS_COMMENTARY,
    OPUS100,
    _opus100("en-yo", "en-yo", "supervised", ["train"]),
    _opus100("de-nl", "zeroshot", "zero-shot", ["test"]),
]
