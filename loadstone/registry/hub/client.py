"""The calls to huggingface_hub, and its errors in our words. Those never quote it, as it may quote a token."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from loadstone.errors import DownloadError, NotFoundError, UsageError
from loadstone.extras import require
from loadstone.fetch.identity import git_digest
from loadstone.fetch.origins import TransientError
from loadstone.plan import redact
from loadstone.version import __version__

TIMEOUT_SECONDS = 10
_LOG_IN = "pass token=, set HF_TOKEN or run `hf auth login`"


class Client:
    def __init__(self, endpoint: str, repo: str, token: str | bool | None) -> None:
        hub, utils, self._errors = (require(f"huggingface_hub{part}", "hub") for part in ("", ".utils", ".errors"))
        self._endpoint, self._repo = redact(endpoint), repo
        try:
            self.token: str | None = utils.get_token_to_send(token)
        except self._errors.LocalTokenNotFoundError:
            raise UsageError("token=True, but no token is saved. Set HF_TOKEN, or run `hf auth login`.") from None
        self.token = self.token and self.token.strip()
        if self.token and not re.fullmatch(r"[!-~]+", self.token):
            raise UsageError("The Hub token has spaces or other characters that no token has. Copy it again.")
        self._api = hub.HfApi(endpoint, self.token or False, "loadstone", __version__)

    def commit(self, revision: str) -> str:
        """What a revision points to now. Anyone may ask that of a gated repository, so access is checked too."""
        with self._explained(revision):
            info = self._api.dataset_info(
                self._repo, revision=revision, timeout=TIMEOUT_SECONDS, expand=["sha", "gated"]
            )
            if info.gated:
                self._api.auth_check(self._repo, repo_type="dataset")
        if not re.fullmatch(r"[0-9a-f]{40,64}", info.sha or ""):
            raise DownloadError(f"{self._endpoint} gave no commit for {self._repo}. Check HF_ENDPOINT.")
        return str(info.sha)

    def files(self, commit: str) -> dict[str, tuple[str, int]]:
        """The digest and size of each file, by its path."""
        with self._explained(commit):
            tree = self._api.list_repo_tree(self._repo, recursive=True, revision=commit, repo_type="dataset")
            return {entry.path: _identity(entry) for entry in tree if hasattr(entry, "blob_id")}

    @contextmanager
    def _explained(self, revision: str) -> Iterator[None]:
        errors, repo, page = self._errors, self._repo, f"{self._endpoint}/datasets/{self._repo}"
        try:
            yield
        except errors.GatedRepoError:
            then = "with the account that your token is for" if self.token else f"and then {_LOG_IN}"
            raise DownloadError(f"The Hub repository {repo} is gated. Ask for access at {page}, {then}.") from None
        except errors.DisabledRepoError:
            raise DownloadError(f"The Hub repository {repo} has been disabled. See {page}.") from None
        except errors.RevisionNotFoundError:
            raise NotFoundError(f"The Hub repository {repo} has no branch, tag or commit {revision!r}.") from None
        except errors.RepositoryNotFoundError:
            private = "your token cannot read it" if self.token else _LOG_IN
            raise NotFoundError(
                f"There is no file or folder {repo!r}, and no such dataset at {self._endpoint}. "
                f"If it is private, {private}."
            ) from None
        except errors.HFValidationError:
            raise NotFoundError(f"There is no file or folder {repo!r}, and no repository can have that name.") from None
        except errors.HfHubHTTPError as error:
            status = error.response.status_code
            kind = TransientError if status in (408, 429) or status >= 500 else DownloadError
            raise kind(f"{page}: the Hub answered {status}." + " Check your token." * (status in (401, 403))) from None
        except Exception as error:
            raise TransientError(f"{self._endpoint} cannot be reached or is no Hub ({type(error).__name__}).") from None


def _identity(file: Any) -> tuple[str, int]:
    return (
        (f"sha256:{file.lfs.sha256}", file.lfs.size) if file.lfs else (git_digest(file.blob_id, file.size), file.size)
    )
