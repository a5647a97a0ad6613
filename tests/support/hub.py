"""A stand-in for the Hugging Face Hub on loopback, with a second server as the CDN that large files redirect to.

with Hub(folder) as hub:
    commit = hub.push("acme/news", {"README.md": "...", "train.csv": "a\\n1\\n"})
"""

import hashlib
import io
import json
import re
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

from tests.support.server import Request, Server, _Handler

_ROUTE = re.compile(
    r"/(?:api/)?datasets/(?P<repo>[^/]+/[^/]+)(?:/(?P<verb>[\w-]+)(?:/(?P<revision>[^/]+)(?:/(?P<path>.*))?)?)?"
)
_IN_LFS = (".parquet", ".gz", ".zip", ".tar", ".png", ".arrow")


class Hub(Server):
    def __init__(self, folder):
        super().__init__(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.RequestHandlerClass = _HubHandler
        self.cdn = Server(folder)
        self.endpoint = self.url().rstrip("/")
        self.refs = {}
        """For each repository, the commit of each branch, tag and commit."""
        self.trees = {}
        self.private, self.gated = {}, {}
        """For a repository, the one token that may read it."""
        self.page_size = 1000

    def push(self, repo, files, ref="main"):
        """Make a commit of these files alone."""
        tree = {
            path: self._keep(path, content.encode() if isinstance(content, str) else content)
            for path, content in sorted(files.items())
        }
        commit = hashlib.sha1(json.dumps([repo, tree]).encode()).hexdigest()
        self.trees[commit] = tree
        self.refs.setdefault(repo, {}).update({ref: commit, commit: commit})
        return commit

    def stored(self, commit, path):
        """Where a file's bytes lie."""
        return Path(self.folder, self.trees[commit][path]["oid"])

    def _keep(self, path, content):
        oid = hashlib.sha1(b"blob %d\0%b" % (len(content), content)).hexdigest()
        entry = {"type": "file", "path": path, "size": len(content), "oid": oid}
        if path.endswith(_IN_LFS):
            # git holds only a pointer, so the blob's id says nothing of the bytes.
            entry["lfs"] = {"oid": hashlib.sha256(content).hexdigest(), "size": len(content), "pointerSize": 130}
            entry["oid"] = hashlib.sha1(entry["lfs"]["oid"].encode()).hexdigest()
        (self.folder / entry["oid"]).write_bytes(content)
        return entry

    def __enter__(self):
        self.cdn.__enter__()
        return super().__enter__()

    def __exit__(self, *_):
        self.cdn.stop()
        self.stop()


class _HubHandler(_Handler):
    def do_GET(self):
        hub, url = self.server, urlsplit(self.path)
        if hub.stopping.is_set():
            self.close_connection = True
            return
        self.entry, self.fault = Request(self.command, unquote(url.path)[1:], self.path, self.headers), hub.always
        hub.requests.append(self.entry)
        self.query = parse_qs(url.query + "&" + self.rfile.read(int(self.headers["Content-Length"] or 0)).decode())
        if self.fault.before:
            self.fault.before()
        if self.fault.status or not (route := _ROUTE.fullmatch(url.path)):
            self.answer(self.fault.status or 404, {})
            return
        repo, verb, revision, path = (unquote(part) for part in route.groups(""))
        token = (self.headers["Authorization"] or "").removeprefix("Bearer ")
        if repo not in hub.refs or hub.private.get(repo, token) != token:
            self.refuse(404 if token else 401, "RepoNotFound")
        elif hub.gated.get(repo, token) != token and verb in ("resolve", "auth-check") and path != "README.md":
            self.refuse(403 if token else 401, "GatedRepo")
        elif not (commit := hub.refs[repo].get(revision or "main")):
            self.refuse(404, "RevisionNotFound")
        else:
            getattr(self, f"on_{(verb or 'revision').replace('-', '_')}")(repo, commit, path)

    do_HEAD = do_POST = do_GET

    def on_revision(self, repo, commit, _):
        siblings = [{"rfilename": path} for path in self.server.trees[commit]]
        self.send_json({"id": repo, "sha": commit, "gated": repo in self.server.gated and "auto", "siblings": siblings})

    def on_auth_check(self, *_):
        self.send_json({})

    def on_tree(self, repo, commit, folder):
        prefix, deep = f"{folder}/".lstrip("/"), self.query.get("recursive", [""])[0].lower() == "true"
        entries = [
            entry
            for path, entry in self.entries(commit).items()
            if path.startswith(prefix) and (deep or "/" not in path[len(prefix) :])
        ]
        start = int(self.query.get("cursor", [0])[0])
        stop = start + self.server.page_size
        link = f'<{self.server.endpoint}{urlsplit(self.path).path}?recursive={deep}&cursor={stop}>; rel="next"'
        if not entries and folder:
            self.refuse(404, "EntryNotFound")
        else:
            self.send_json(entries[start:stop], {"Link": link if stop < len(entries) else None})

    def on_paths_info(self, repo, commit, _):
        self.send_json([entry for path, entry in self.entries(commit).items() if path in self.query["paths"]])

    def on_resolve(self, repo, commit, path):
        if not (entry := self.server.trees[commit].get(path)):
            self.refuse(404, "EntryNotFound", {"X-Repo-Commit": commit})
        elif lfs := entry.get("lfs"):
            headers = {"X-Repo-Commit": commit, "X-Linked-Etag": f'"{lfs["oid"]}"', "X-Linked-Size": lfs["size"]}
            self.answer(
                302, headers | {"Location": self.server.cdn.url(entry["oid"]).replace("127.0.0.1", "localhost")}
            )
        else:
            with self.server.stored(commit, path).open("rb") as file:
                self.serve(file, {"X-Repo-Commit": commit, "ETag": f'"{entry["oid"]}"'})

    def entries(self, commit):
        files = self.server.trees[commit]
        folders = {path[: slash.start()] for path in files for slash in re.finditer("/", path)}
        return {
            path: {"type": "directory", "path": path, "oid": "0" * 40, "size": 0} for path in sorted(folders)
        } | files

    def refuse(self, status, code, headers=()):
        self.answer(status, {"X-Error-Code": code, **dict(headers)})

    def send_json(self, value, headers=()):
        body = json.dumps(value).encode()
        self.answer(200, {"Content-Type": "application/json", **dict(headers)}, io.BytesIO(body), len(body))
