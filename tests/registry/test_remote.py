import json
import os
import shutil
import subprocess

import pytest
from click.testing import CliRunner

from loadstone import DownloadConfig, get_dataset_config_names, load_dataset, settings
from loadstone.authoring.lock import lock_spec
from loadstone.cli import main
from loadstone.errors import ChecksumError, DownloadError, NotFoundError, SpecError, UsageError
from tests.support.server import Fault, Server

SCRIPT = """
import pathlib
from loadstone import Builder

pathlib.Path({mark!r}).touch()

class Loud(Builder):
    def read_file(self, file):
        with file.open() as stream:
            yield {{"text": stream.read().decode().upper()}}
"""


class Site:
    """A registry with its data on a web server. `kind` says how the specs are reached."""

    def __init__(self, server, kind):
        self.server, self.kind, self.specs = server, kind, server.folder / "repo" / "specs"
        self.specs.mkdir(parents=True)
        self.path = {
            "folder": str(self.specs),
            "web": server.url("repo/specs/"),
            "git": f"git+{self.specs.parent.as_uri()}@main#subdirectory=specs",
        }[kind]
        if kind == "git":
            self.git("init", "-b", "main")

    def publish(self, text="one", version="1.0.0", folder=".", builder="text", files=None, lock=False):
        (self.server.folder / f"{text}.txt").write_text(text)
        (self.specs / folder).mkdir(exist_ok=True)
        spec, files = self.specs / folder / "toy.yaml", files or self.server.url(f"{text}.txt")
        spec.write_text(f"name: toy\nversion: {version}\nbuilder: {builder}\nfiles:\n  train: {files}\n")
        if lock:
            lock_spec(str(spec), cache_dir=str(self.server.folder / "author"))
        if self.kind == "git":
            self.git("add", ".")
            self.git("commit", "-m", text)

    def git(self, *arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
        command = ["git", "-C", self.specs.parent, *identity, *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


@pytest.fixture(params=["web", "git"])
def site(request, tmp_path, monkeypatch):
    with Server(tmp_path) as server:
        site = Site(server, request.param)
        monkeypatch.setenv("LOADSTONE_PATH", site.path)
        yield site


def only(*kinds):
    return pytest.mark.parametrize("site", kinds, indirect=True)


def text(name="toy", **options):
    return load_dataset(name, split="train", **options)[0]["text"]


def test_a_spec_and_its_lock_are_fetched_once(site, monkeypatch):
    site.publish(lock=True)
    assert (text(locked=True), get_dataset_config_names("demo")) == ("one", ["default"])
    shutil.rmtree(site.specs.parent)
    site.server.requests.clear()
    assert (text(locked=True), get_dataset_config_names("demo")) == ("one", ["default"])
    monkeypatch.setenv("LOADSTONE_OFFLINE", "1")
    assert text(locked=True) == "one"
    assert not site.server.requests


def test_the_lock_is_enforced_even_after_its_copy_is_lost(site, cache_dir):
    site.publish(lock=True)
    get_dataset_config_names("toy")
    [copy] = cache_dir.rglob("toy.lock.json")
    copy.unlink()
    (site.server.folder / "one.txt").write_text("two")
    with pytest.raises(ChecksumError):
        text()
    with pytest.raises(SpecError, match="remote registry"):
        lock_spec("toy")


def test_a_new_name_or_version_is_looked_for_and_an_old_one_stays(site):
    (site.specs / "other.yaml").touch()
    if site.kind == "git":
        site.git("add", ".")
        site.git("commit", "-m", "start")
    with pytest.raises(NotFoundError):
        text()
    site.publish()
    assert text() == "one"
    site.publish("two", "2.0.0")
    assert text() == "one"
    assert text(download_mode="force_redownload") == "two"
    site.publish("three", "3.0.0")
    assert [text(f"toy@{major}.0.0") for major in (3, 1, 2)] == ["three", "one", "two"]


def test_a_damaged_copy_does_not_bring_back_an_older_one(site, cache_dir, monkeypatch):
    site.publish()
    text()
    site.publish("two", "2.0.0")
    text(download_mode="force_redownload")
    [newer] = [copy for copy in cache_dir.rglob("toy.yaml") if "2.0.0" in copy.read_text()]
    newer.write_text("")
    with pytest.raises(NotFoundError):
        text(download_config=DownloadConfig(local_files_only=True))
    assert text() == "two"


@only("folder", "web", "git")
def test_a_version_is_pinned(site):
    site.publish("old", "1.10.0", folder="toy@1.10.0", lock=True)
    site.publish("new", "2.0.0")
    assert [text(), text("toy@2.0.0"), text("toy@1.10.0", locked=True)] == ["new", "new", "old"]
    with pytest.raises(NotFoundError, match=r"no version '1\.1\.0' of toy, only '2\.0\.0'"):
        text("toy@1.1.0")


def test_a_built_in_version_is_pinned():
    version = load_dataset("demo", split="train").info.version
    assert load_dataset(f"demo@{version}", split="train").info.version == version
    with pytest.raises(NotFoundError, match=f"only '{version}'"):
        load_dataset("demo@99.0.0")
    with pytest.raises(UsageError, match="name@version"):
        load_dataset("demo", revision=version)


def test_a_script_runs_only_when_trusted_each_time(site, tmp_path, cache_dir):
    mark = tmp_path / "ran"
    (site.specs / "loud.py").write_text(SCRIPT.format(mark=str(mark)))
    site.publish(builder="./loud.py")
    with pytest.raises(SpecError, match="trust_remote_code=True"):
        text()
    with pytest.raises(SpecError, match="trust_remote_code=True"):
        text(str(next(cache_dir.rglob("toy.yaml"))))
    for command in "info", "show", "validate":
        assert "trust_remote_code" in CliRunner().invoke(main, [command, "toy"]).output
    assert not mark.exists()
    assert text(trust_remote_code=True) == "ONE"
    assert "ONE" in CliRunner().invoke(main, ["show", "toy", "--trust-remote-code"]).output
    assert CliRunner().invoke(main, ["info", "toy", "--trust-remote-code"]).exit_code == 0
    with pytest.raises(SpecError, match="trust_remote_code=True"):
        text()


@only("web")
@pytest.mark.parametrize("script", ["{}/own.py", "../own.py"])
def test_a_script_elsewhere_never_runs(site, tmp_path, script):
    (tmp_path / "own.py").write_text(SCRIPT.format(mark=str(tmp_path / "ran")))
    site.publish(builder=script.format(tmp_path))
    with pytest.raises(SpecError, match="beside or below"):
        text(trust_remote_code=True)
    assert not (tmp_path / "ran").exists()


@only("web")
@pytest.mark.parametrize(
    "files",
    [
        "{path}",
        "toy.yaml",
        "file://{path}",
        "{{url: '{gone}', mirrors: ['file://{path}']}}",
        "{{url: {path}, manual: x}}",
    ],
)
def test_a_remote_spec_reads_no_local_file(site, tmp_path, files):
    site.publish(files=files.format(path=tmp_path / "one.txt", gone=site.server.url("gone.txt")))
    with pytest.raises((UsageError, SpecError), match=r"remote spec may|lies in data_dir"):
        text()


@only("web")
def test_a_manual_file_comes_from_the_folder_that_the_user_names(site, tmp_path):
    site.publish(files="{url: one.txt, manual: Ask for it.}")
    assert text(data_dir=tmp_path) == "one"


@only("web")
def test_credentials_go_to_the_registry_and_not_to_its_files(site, tmp_path, cache_dir, monkeypatch):
    site.publish()
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password sesame")
    monkeypatch.setenv("NETRC", str(tmp_path / "netrc"))
    monkeypatch.setenv("LOADSTONE_PATH", site.path.replace("://", "://me:sesame@"))
    assert text(storage_options={"headers": {"Authorization": "sesame"}}, token="sesame") == "one"
    logins = {request.path: "Authorization" in request.headers for request in site.server.requests}
    assert logins == {"repo/specs/toy.yaml": True, "repo/specs/toy.lock.json": True, "one.txt": False}
    assert not any(b"sesame" in path.read_bytes() for path in cache_dir.rglob("*") if path.is_file())


@only("web")
def test_a_failing_registry_is_not_taken_for_one_without_the_file(site):
    site.publish(lock=True)
    site.server.script("repo/specs/toy.lock.json", Fault(status=403))
    with pytest.raises(DownloadError, match=r"LOADSTONE_PATH.*403"):
        text()
    site.server.script("repo/specs/demo.yaml", Fault(body=b"<!DOCTYPE html><html>Log in</html>"))
    with pytest.raises(DownloadError, match="web page"):
        load_dataset("demo")
    assert text(locked=True) == "one"


@only("web")
def test_own_files_and_offline_loads_ask_no_registry(site, tmp_path, monkeypatch):
    site.publish()
    monkeypatch.chdir(tmp_path)
    assert text("one.txt") == text("text", data_files="one.txt") == "one"
    with pytest.raises(NotFoundError):
        text(download_config=DownloadConfig(local_files_only=True))
    assert not site.server.requests
    assert text() == "one"


def test_the_listing_has_remote_specs(site):
    site.publish(version="4.0.0")
    if site.kind == "web":
        text()
    [card] = json.loads(CliRunner().invoke(main, ["list", "toy", "--json"]).stdout)
    assert (card["name"], card["version"]) == ("toy", "4.0.0")


@only("git")
def test_a_tag_or_commit_is_what_is_read_and_links_are_not(site, tmp_path, monkeypatch):
    os.symlink(tmp_path / "outside.yaml", site.specs / "link.yaml")
    site.publish()
    shutil.copy(site.specs / "toy.yaml", tmp_path / "outside.yaml")
    site.git("tag", "-a", "v1", "-m", "v1")
    commit = site.git("rev-parse", "HEAD")
    site.publish("two")
    for revision in "v1", commit:
        monkeypatch.setenv("LOADSTONE_PATH", site.path.replace("@main", f"@{revision}"))
        assert text() == "one"
    with pytest.raises(NotFoundError):
        text("link")
    monkeypatch.setenv("LOADSTONE_PATH", site.path.replace("@main", "@v9"))
    with pytest.raises(DownloadError, match=r"git said.*v9"):
        text()


@pytest.mark.parametrize(
    "url",
    ["http://127.0.0.2:9/specs", "ftp://127.0.0.1:9/a", "git+https://127.0.0.1:9/a.git", "git+file:///absent@--help"],
)
def test_an_unsafe_or_unpinned_address_is_refused(monkeypatch, url):
    monkeypatch.setenv("LOADSTONE_PATH", url)
    with pytest.raises(UsageError, match="REVISION"):
        text()


def test_urls_and_folders_share_the_path(monkeypatch):
    entries = ["a", "https://h", "/b", "https://u:p@h:8/x", "git+ssh://git@h/r.git@v1", "git+file:///r@main", "c"]
    monkeypatch.setenv("LOADSTONE_PATH", os.pathsep.join(entries))
    assert settings.search_path() == entries
