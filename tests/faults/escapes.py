"""Archives, specs and names that point out of their folder, at a file that the campaign put there, or that explode."""

import bz2
import gzip
import io
import json
import lzma
import os
import stat
import sys
import tarfile
import zipfile
from functools import partial
from itertools import product

import loadstone
from loadstone.fetch import compression
from tests.faults.harness import CLEAR, WRONG, Verdict, in_child, is_write, judge
from tests.faults.world import clear, write_spec
from tests.support.server import Fault, Server

LINE = b"inside\n"
ROW = {"text": "inside"}


def _zip(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, _, target in members:
            entry = zipfile.ZipInfo(name)
            entry.external_attr = (stat.S_IFLNK if target else stat.S_IFREG) << 16
            archive.writestr(entry, target or LINE)
    return file.getvalue()


def _tar(members):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        for name, kind, target in members:
            entry = tarfile.TarInfo(name)
            entry.type, entry.linkname, entry.size = kind, target, 0 if target else len(LINE)
            archive.addfile(entry, io.BytesIO(LINE))
    return file.getvalue()


def _text(path, **options):
    return list(loadstone.load_dataset(str(path), split="train", **options))


def _spec(folder, files, name="spec", **body):
    (path := folder / "spec.yaml").write_text(
        json.dumps({"name": name, "version": "1.0.0", "builder": "text", "files": {"train": files}, **body})
    )
    return path


def _archives(home, ways_out):
    """Each case is a name, a call, and the rows that it may give in place of a clear error."""

    def load(name, content, member, streaming):
        (home / name).write_bytes(content)
        files = {"url": name} | ({"member": member} if member else {})
        return _text(_spec(home, files), streaming=streaming)

    good = ("good.txt", tarfile.REGTYPE, "")
    for (name, pack), out, streaming in product([("a.zip", _zip), ("a.tar", _tar)], ways_out, [False, True]):
        folder = out.rpartition("/")[0] or ".."
        for what, members, member, answers in [
            ("a member", [good, (out, tarfile.REGTYPE, "")], None, [[ROW, ROW]]),
            ("a chosen member", [good, (out, tarfile.REGTYPE, "")], out, [[ROW]]),
            ("a member that is not there", [good], out, []),
            ("a link", [good, ("link.txt", tarfile.SYMTYPE, out)], None, [[ROW]]),
            ("a chosen link", [good, ("link.txt", tarfile.SYMTYPE, out)], "link.txt", []),
            ("a hard link", [good, ("link.txt", tarfile.LNKTYPE, out)], "link.txt", []),
            ("a member under a link", [("d", tarfile.SYMTYPE, folder), ("d/new.txt", *good[1:])], None, [[ROW]]),
        ]:
            yield (
                f"{name} with {what}, {out}, {streaming=}",
                partial(load, name, pack(members), member, streaming),
                answers,
            )


def _names(home, site, ways_out):
    def remote(files, data_dir=None, **body):
        _spec(site, files, **body)
        with Server(site) as server:
            os.environ["LOADSTONE_PATH"] = server.url()
            return _text("spec", data_dir=data_dir)

    def by_name(name):
        os.environ["LOADSTONE_PATH"] = str(home)
        return _text(name)

    def with_param(declared, value):
        return _text(_spec(home, "${p}", params={"p": declared}), p=value)

    def from_mirror(path):
        os.environ.update(LOADSTONE_MIRROR=str(site), LOADSTONE_OFFLINE="1")
        (site / "127.0.0.1").mkdir()
        return _text("text", data_files=f"http://127.0.0.1/{path}")

    def redirected(target):
        with Server(site) as server:
            server.always = Fault(status=302, headers={"Location": target})
            return _text("text", data_files=server.url("a.txt"))

    def saved_as(split):
        loadstone.DatasetDict({split: loadstone.Dataset.from_list([ROW])}).save_to_disk(home / "saved")
        return list(loadstone.load_from_disk(home / "saved")[split])

    def listing(name):
        loadstone.Dataset.from_list([ROW]).save_to_disk(home / "saved")
        state = json.loads((path := home / "saved" / "state.json").read_text())
        path.write_text(json.dumps({"_data_files": [{"filename": name}], "_split": state["_split"]}))
        return list(loadstone.load_from_disk(home / "saved"))

    def in_metadata(name):
        (folder := home / "images").mkdir()
        (folder / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n")
        (folder / "metadata.jsonl").write_text(json.dumps({"file_name": name, "caption": "x"}))
        return loadstone.load_dataset("imagefolder", data_dir=folder, split="train").data.to_pylist()

    def local(**body):
        (home / "good.txt").write_bytes(LINE)
        return _text(_spec(home, "good.txt", **body))

    for out in ways_out:
        stem, url = out.removesuffix(".txt"), f"file://{out}"
        calls = {
            "a spec's name": lambda stem=stem: local(name=stem),
            "a spec's version": lambda out=out: local(version=out),
            "a version that is asked for": partial(by_name, f"spec@{stem}"),
            "a source's name": lambda out=out: local(splits={"train": out}),
            "a choice": partial(with_param, {"choices": ["a.txt"]}, out),
            "a date": partial(with_param, {"type": "date"}, out),
            "a language": partial(with_param, {"type": "language", "choices": ["de"]}, out),
            "a pair": partial(with_param, {"type": "language_pair", "languages": ["de", "en"]}, f"de-{out}"),
            "a manual file": lambda out=out: _text(_spec(home, {"url": out, "manual": "Ask."}), data_dir=home),
            "a remote spec's path": partial(remote, out),
            "a remote spec's file URL": partial(remote, url),
            "a remote spec's manual file": partial(remote, {"url": out, "manual": "Ask."}, home),
            "a remote spec's name": partial(remote, out, name=stem),
            "a remote spec's script": partial(remote, out, builder=f"{stem}.py"),
            "a remote spec's param": partial(remote, "${p}", params={"p": {"choices": [out], "default": out}}),
            "a path in a mirror": partial(from_mirror, f"../{out}"),
            "a redirect": partial(redirected, url),
            "a saved file's name": partial(listing, f"../{out}"),
            "an image's name": partial(in_metadata, out if out[0] == "/" else f"../{out}"),
        }
        yield from ((f"{what}, {out}", call, []) for what, call in calls.items())
        yield f"a split's name, {out}", partial(saved_as, f"../{out}"), [[ROW]]


def _bombs(home, free_bytes):
    """`free_bytes` stands in for the expansion that any file is allowed."""
    free = free_bytes or compression.FREE_EXPANSION_BYTES
    lines = (b"0" * 9999 + b"\n") * 400

    def repeated(compress):
        return compress(lines) * (2 * free // len(lines) + 1)

    def zipped():
        with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("a.txt.bz2", repeated(bz2.compress))
        return file.getvalue()

    def nested():
        content = LINE
        for _ in range(50):
            content = gzip.compress(content)
        return content

    def load(name, make):
        compression.FREE_EXPANSION_BYTES = free
        (home / name).write_bytes(make())
        return len(loadstone.load_dataset("text", data_files=str(home / name), split="train"))

    makers = {"a.gz": partial(repeated, gzip.compress), "a.xz": partial(repeated, lzma.compress)}
    for name, make in (makers | {"a.zip": zipped, "nested.gz": nested}).items():
        yield f"the expansion of {name}", partial(load, name, make), []


def _watched(call, answers, home, outside):
    trespasses = []

    def watch(event, arguments):
        if event in ("open", "os.mkdir") and not isinstance(arguments[0], int):
            path = os.path.realpath(os.fsdecode(arguments[0]))
            is_change = event == "os.mkdir" or is_write(event, arguments)
            # A stream keeps its workers' progress in shared memory.
            is_own = path.startswith((str(home), str(outside.parent / "site"), "/dev/shm/pym-"))
            if path.startswith(str(outside)) or (is_change and not is_own):
                trespasses.append(path)

    sys.addaudithook(watch)
    verdict = judge(call, *answers)
    yield Verdict(WRONG, f"it touched {trespasses}") if trespasses else verdict


def escapes(world, random, tally, count, free_bytes):
    home, site, outside = (world.folder.resolve() / name for name in ("home", "site", "outside"))
    outside.mkdir()
    (outside / "secret.txt").write_text("secret\n")
    (outside / "secret.py").write_text("")
    (outside / "secret.lock.json").write_text("{}")
    write_spec(outside, "secret", {"builder": "text", "files": {"train": "secret.txt"}})
    ways_out = ["../outside/secret.txt", str(outside / "secret.txt"), "a/../../outside/secret.txt"]
    ways_out += ["..\\outside\\secret.txt", "%2e%2e/outside/secret.txt"]
    cases = [*_archives(home, ways_out), *_names(home, site, ways_out)]
    for name, call, answers in [*random.sample(cases, count or len(cases)), *_bombs(home, free_bytes)]:
        clear(home), clear(site)
        (home / "a").mkdir()
        tally.fault()
        verdicts = in_child(_watched, call, answers, home, outside)
        if name.startswith("the expansion") and verdicts[0].kind == CLEAR and "LimitError" not in verdicts[0].detail:
            verdicts = [Verdict(WRONG, verdicts[0].detail)]
        tally.calls(name, *verdicts)
