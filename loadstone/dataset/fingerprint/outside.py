"""What a function takes from outside the program: packages, files, the environment, the clock, chance, the network."""

import locale
import os
import re
import sys
import time
from collections.abc import Callable, Collection, Iterable
from importlib import import_module

from loadstone.dataset.fingerprint import files, packages
from loadstone.dataset.fingerprint.graph import Node, Unstable, encode
from loadstone.dataset.fingerprint.modes import torch_modes
from loadstone.tasks.bytecode import Use
from loadstone.tasks.origins import origin
from loadstone.version import __version__

_SEEDED = r"(Random|default_rng|RandomState|Generator|SeedSequence|PCG64\w*|MT19937|Philox|SFC64)"
_UNSTABLE = re.compile(
    rf"""
    # The clock
    time(\.(time|monotonic|perf_counter|process_time|thread_time|clock_gettime)(_ns)?)?
    | .*\.(now|utcnow|today)
    # Chance
    | (random|numpy\.random)(?!.*\.{_SEEDED}$)(\..*)?
    | torch\.(rand(n|int|perm)?(_like)?|bernoulli|multinomial|normal|poisson)
    | uuid\.uuid[14678] | (os|posix|nt)\.(urandom|getrandom|system|popen)
    # Other machines and programs
    | (secrets|_?socket|subprocess|urllib\.request|http\.client|requests|urllib3|httpx\d?|aiohttp|grpc|ftplib)(\..*)?
    | (boto3|botocore|openai|anthropic|litellm|psycopg2?|pymysql|pymongo|redis|sqlalchemy)(\..*)?
    | asyncio\.(\w+\.)?(open_connection|create_subprocess_\w+) | sys\.stdin(\..*)? | builtins\.input
    # Code that is chosen by a name at run time
    | builtins\.(globals|eval|exec|__import__) | importlib\.import_module | sys\.modules(\..*)?
    """,
    re.VERBOSE,
).fullmatch
_UNSTABLE_WITHOUT_ARGUMENTS = re.compile(
    rf"(random|numpy\.random)\.(.*\.)?{_SEEDED}|time\.(localtime|gmtime|ctime|asctime)"
).fullmatch
_ENVIRONMENT = re.compile(r"os\.(environb?(\..*)?|getenvb?)|(os\.path|posixpath|ntpath)\.expandvars").fullmatch
_ONE_VARIABLE = ("os.environ", "os.environ.get", "os.getenv")
_WORKING_FOLDER = re.compile(r"(os|posix|nt)\.getcwd|pathlib\..*\.cwd").fullmatch
_LISTINGS = frozenset({"listdir", "scandir", "walk", "iterdir", "glob", "rglob"})
# Code that uses only these opens no file, so its strings are just text.
_FILELESS = re.compile(
    r"_?(builtins|abc|asyncio|collections|copy|copyreg|dataclasses|datetime|decimal|enum|fractions|functools|hashlib"
    r"|html|itertools|json|math|operator|re|string|textwrap|time|types|typing|unicodedata)"
).fullmatch
# In a longer list, such as a vocabulary, a word that is also the name of a folder is a coincidence.
MAX_NAMES = 1000

PathFinder = Callable[[set[str]], Iterable[str]]


def _settings(package: str) -> str:
    """The state of the whole process that decides what a package computes."""
    match package:
        case "datetime" | "time":
            return f" {time.tzname} {time.timezone} {_settings('locale')}"
        case "locale" | "calendar":
            return f" {locale.setlocale(locale.LC_ALL)}"
        case "decimal":
            context = import_module("decimal").getcontext()
            return f" {context.prec} {context.rounding} {context.Emin} {context.Emax}"
        case "torch" | "transformers" | "sentence_transformers":
            return f" {torch_modes()}"
    return ""


class Outside:
    """Collects what one walk meets."""

    def __init__(self) -> None:
        self.texts: list[str] = []
        self.names: set[str] = set()
        """The globals and attributes that the user's code mentions."""
        self.keys: set[str] = set()
        """All the strings in the user's code, such as the names of columns."""
        self.opens_files = False
        self._paths: list[str] = []
        self._versions: dict[str, str] = {}

    def hold(self, values: Collection[object]) -> None:
        """Note the strings among `values`, since they may name files."""
        texts = [value for value in values if type(value) is str]
        self.texts += texts if len(texts) <= MAX_NAMES else filter(files.looks_like_path, texts)

    def hold_path(self, path: str) -> None:
        self._paths.append(path)

    def library(self, module: str, name: str = "") -> Node:
        """Code that is known by its name and its package's version."""
        dotted = f"{module}.{name}" if name else module
        if _UNSTABLE(dotted):
            raise Unstable(dotted)
        self.depend(module)
        self.opens_files |= dotted == "builtins.open"
        if _ENVIRONMENT(dotted):
            return Node(("environment", dotted, sorted(os.environ.items())))
        return Node(("library", dotted, os.getcwd() if _WORKING_FOLDER(dotted) else None))

    def depend(self, module: str) -> None:
        if module in self._versions:
            return
        self.opens_files |= not _FILELESS(module.partition(".")[0])
        found = origin(module)
        if found.kind == "installed":
            self._versions[module] = packages.version(module, found)
        elif found.kind == "user":
            # Compiled code, which cannot be looked into.
            self._versions[module] = files.signature(str(sys.modules[module].__file__))
        else:
            self._versions[module] = __version__ if found.kind == "loadstone" else found.kind
        self._versions[module] += _settings(module.partition(".")[0].lstrip("_"))

    def mention(self, dotted: str, use: Use) -> Node | None:
        """Check how library code is called. For one environment variable, return what stands for it."""
        if (
            _UNSTABLE(dotted)
            or (use.bare_call and _UNSTABLE_WITHOUT_ARGUMENTS(dotted))
            or (dotted == "time.strftime" and use.literal)
        ):
            raise Unstable(dotted)
        if use.bare_call and dotted.rpartition(".")[2] in _LISTINGS:
            self.hold_path(os.curdir)
        if dotted in _ONE_VARIABLE and use.literal is not None:
            value = os.environ.get(use.literal)
            return Node(("variable", value), () if use.written else (value,))
        return Node(("folder", os.getcwd())) if _WORKING_FOLDER(dotted) else None

    def summary(self, paths_in: PathFinder | None) -> bytes:
        held = None
        if self.opens_files:
            texts = list(filter(self._may_be_path, set(self.texts)))
            nearby = files.beside_scripts(texts) if "__file__" in self.names else ()
            in_rows = paths_in(self.keys.union(self.texts)) if paths_in else ()
            held = files.signature(*self._paths, *texts, *nearby), files.stamps(in_rows)
        return encode((sys.implementation.name, tuple(sys.version_info), set(self._versions.values()), held))

    def _may_be_path(self, text: str) -> bool:
        # "/" and "." are far more often separators than folders.
        return bool(text.strip("./\\") or (text == os.curdir and self.names & _LISTINGS))
