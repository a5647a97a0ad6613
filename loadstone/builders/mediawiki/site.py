"""What Wikimedia's dump site has of one Wikipedia: classic dumps, and the monthly exports that succeed them."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple, Self

from loadstone.builders.base import Listed, ReadPage
from loadstone.errors import DataError, NotFoundError, SpecError

_JOB = "articlesmultistreamdump"
_EXPORTS = "other/mediawiki_content_current"


class Dumps(NamedTuple):
    wiki: str
    read: ReadPage

    @classmethod
    def of(cls, params: Mapping[str, str], read: ReadPage) -> Self:
        if not params.keys() >= {"language", "date"}:
            raise SpecError("To find dumps on a site, the mediawiki builder needs the params language and date.")
        return cls(params["language"].replace("-", "_") + "wiki", read)

    def latest(self) -> str:
        for date in self._finished(self._dates()):
            return date
        raise NotFoundError(f"No dump of {self.wiki} is finished yet. Try again in a few days.")

    def files(self, date: str) -> list[Listed]:
        if files := self._files(date):
            return sorted(files, key=lambda file: [int(number) for number in re.findall(r"[pr]([0-9]+)", file.path)])
        dates = self._dates()
        fate = "is not finished" if date in dates else "does not exist, or has expired"
        offer = ", ".join(self._finished(dates))
        advice = f"The dates on offer are {offer}. Choose one, or 'latest'." if offer else "No other is on offer."
        raise NotFoundError(f"The dump of {self.wiki} from {date} {fate}. {advice}")

    def _dates(self) -> list[str]:
        """Newest first. A folder appears days before its files are ready."""
        indexes = b"".join(self.read(folder) or b"" for folder in (f"{self.wiki}/", f"{_EXPORTS}/{self.wiki}/"))
        found = re.findall(rb"""href=["'](?:[^"'<>]*/)?([0-9]{4})-?([0-9]{2})-?([0-9]{2})/["']""", indexes)
        if not found:
            raise NotFoundError(
                f"The dump site, or its mirror, has nothing of {self.wiki}. The language must be the code in a "
                "Wikipedia's address, such as 'de' or 'zh-min-nan'."
            )
        return sorted({b"".join(fields).decode() for fields in found}, reverse=True)

    def _finished(self, dates: list[str]) -> Iterator[str]:
        return filter(self._files, dates)

    def _files(self, date: str) -> list[Listed]:
        """None while a dump is unfinished. A classic dump is the smaller, as it leaves out talk and user pages."""
        return self._classic(f"{self.wiki}/{date}/") or self._export(
            f"{_EXPORTS}/{self.wiki}/{date[:4]}-{date[4:6]}-{date[6:]}/xml/bzip2/"
        )

    def _classic(self, folder: str) -> list[Listed]:
        if (status := self.read(path := f"{folder}dumpstatus.json")) is None:
            return []
        try:
            job = json.loads(status)["jobs"].get(_JOB, {})
            files = job["files"] if job.get("status") == "done" else {}
            return [
                Listed(folder + name, f"sha1:{file['sha1']}", int(file["size"]))
                for name, file in files.items()
                if ".xml" in name
            ]
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise _damaged(path, f"{type(error).__name__}: {error}") from None

    def _export(self, folder: str) -> list[Listed]:
        files = []
        sums = self.read(path := f"{folder}SHA256SUMS") or b""
        for line in filter(str.strip, sums.decode(errors="replace").splitlines()):
            if not (entry := re.fullmatch(r"([0-9a-fA-F]{64})\s++\*?(?:\S*/)?(\S+)", line.strip())):
                raise _damaged(path, "a line is not a digest and a name")
            if ".xml" in entry[2]:
                files.append(Listed(folder + entry[2], f"sha256:{entry[1].lower()}"))
        return files


def _damaged(path: str, cause: str) -> DataError:
    return DataError(f"{path} on the dump site is damaged ({cause}). Try again later, or choose another date.")
