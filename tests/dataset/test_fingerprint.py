import decimal
import functools
import importlib
import os
import random
import string
import subprocess
import sys
import textwrap

import numpy as np
import pyarrow as pa
import pytest

from loadstone.dataset.fingerprint import fingerprint


def load(source, **namespace):
    """The `f` that `source` defines, as in a notebook's cell."""
    namespace["__name__"] = "__main__"
    exec(textwrap.dedent(source), namespace)
    return namespace["f"]


def known(value):
    result = fingerprint(value)
    assert result is not None
    return result


def all_differ(values):
    return len({known(value) for value in values}) == len(values)


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A working folder on the import path, and a function that writes files into it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
        importlib.invalidate_caches()

    yield write
    for name in [name for name in sys.modules if name.startswith("mine")]:
        del sys.modules[name]


# Each behaves differently when 7 stands for the 1 in `{}`.
PROGRAMS = {
    "constant": "f = lambda x: x + {}",
    "global": "N = {}\nf = lambda x: x + N",
    "global in a comprehension": "N = {}\nf = lambda xs: [[x + N for x in y] for y in xs]",
    "closure": "f = (lambda n: lambda x: [n for _ in x])({})",
    "default": "def f(x, n={}): return n",
    "keyword default": "def f(x, *, n={}): return n",
    "function attribute": "def f(x): return f.n\nf.n = {}",
    "mutual recursion": "def g(x): return f(x - 1) if x else {}\ndef f(x): return g(x)",
    "async": "async def f(x): return {}",
    "generator": "def f(): yield {}",
    "shadowed builtin": "len = lambda x: {}\nf = lambda x: len(x)",
    "base method": "class A:\n def m(s): return {}\nclass B(A):\n def __call__(s): return super().m()\nf = B()",
    "class attribute": "class A:\n n = {}\nf = lambda: A.n",
    "class body": "N = {}\ndef f():\n class A:\n  n = N\n return A.n",
    "property": "class A:\n n = property(lambda s: {})\nf = A()",
    "static method": "class A:\n n = staticmethod(lambda: {})\nf = A",
    "slots": "class A:\n __slots__ = ['n']\nf = A()\nf.n = {}",
    "metaclass": "class M(type):\n def n(c): return {}\nclass f(metaclass=M): pass",
    "bound method": "class A:\n def m(s): return s.n\na = A()\na.n = {}\nf = a.m",
    "builtin method": "f = dict(a={}).get",
    "partial": "from functools import partial\nf = partial(round, ndigits={})",
    "lru_cache": "import functools\n@functools.lru_cache\ndef f(): return {}",
    "singledispatch": "import functools\nf = functools.singledispatch(lambda x: 0)\nf.register(int, lambda x: {})",
    "library decorator": "import contextlib\n@contextlib.contextmanager\ndef f(): yield {}",
    "wraps a library": "import functools, json\n@functools.wraps(json.dumps)\ndef f(x): return {}",
    "dataclass": "import dataclasses\n@dataclasses.dataclass\nclass A:\n n: int = {}\n o: object = object()\nf = A()",
    "annotation": "import typing\nclass f:\n n: typing.Literal[{}]\n m: Missing",
    "unresolved annotation": "import dataclasses\n@dataclasses.dataclass\nclass f:\n n: Missing{}",
    "type alias": "import typing\ntype N = typing.Literal[{}] | list[N]\nf = lambda: N.__value__",
    "generic": "class A[T]:\n def m[U](s, x: U) -> T: return {}\nf = A[int]()",
    "bound": "import typing\nclass f[T: typing.Literal[{}], U: Missing, *Ts, **P]: pass",
    "hints that are read": "import typing\ndef g(x: typing.Literal[{}]): pass\nf = lambda: typing.get_type_hints(g)",
    "slices": "f = lambda image: image[..., :, :{}]",
    "template": "N = {}\nf = lambda: t'{{N}}'",
    "template value": "f = t'{{{}}} a'",
    "named tuple": "import collections\nf = collections.namedtuple('A', 'n', defaults=[{}])",
    "enum": "import enum\nclass E(enum.Enum):\n a = {}\n b = 0\nf = set(E)",
    "defaultdict": "import collections\nf = collections.defaultdict(lambda: {})",
    "regex": "import re\nf = re.compile('{}').sub",
    "logger": "import logging\nlog = logging.getLogger('a')\nf = lambda: log.info('x') or {}",
    "lock": "import threading\nlock = threading.Lock()\nf = lambda: lock and {}",
    "printing": "import sys\nf = lambda: print({}, file=sys.stderr)",
    "seeded inside": "import numpy as np, random\nf = lambda: np.random.default_rng({}), lambda: random.Random(0)",
    "vectorize": "import numpy as np\nf = np.vectorize(lambda x: np.add(x, {}))",
    "mask": "import numpy as np\nf = np.ma.masked_equal([1, 7], {})",
    "expression": "import pyarrow.compute as pc\nf = pc.field('a') > {}",
    "set constant": "f = lambda x: x in {{'a', 'b', 'c', 'd', {}}}",
    "set of objects": "class A:\n def __init__(s, n): s.n, s.all = n, f\nf = set()\nf |= set(map(A, 'abcd{}'))",
    "own": "class A:\n def __loadstone_fingerprint__(s): return '{}'\nf = A()\nf.stream = iter([])",
}
if sys.version_info >= (3, 15):
    PROGRAMS |= {
        "frozendict": "f = frozendict(a={}).get",
        "lazy import": "lazy from string import octdigits\nf = lambda: octdigits[{}]",
    }


@pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)
def test_follows_the_code_and_not_its_position(program):
    original = known(load(program.format(1)))
    assert known(load("# moved\nunused = 3\n\n" + program.format(1))) == original
    assert known(load(program.format(7))) != original


def test_same_in_new_processes_under_other_hash_seeds():
    sources = [program.format(1) for name, program in PROGRAMS.items() if name != "expression"]
    script = f"""
from loadstone.dataset.fingerprint import fingerprint
for source in {sources!r}:
    namespace = {{"__name__": "__main__"}}
    exec(source, namespace)
    print(fingerprint(namespace["f"]))
"""
    for seed in "12":
        output = subprocess.check_output([sys.executable, "-c", script], env={**os.environ, "PYTHONHASHSEED": seed})
        assert output.decode().split() == [known(load(source)) for source in sources]


@pytest.mark.skipif(sys.version_info < (3, 15), reason="needs lazy imports")
@pytest.mark.parametrize("line", ["lazy import mine\nf = lambda: mine.N", "lazy from mine import N\nf = lambda: N"])
def test_a_lazy_import_counts_as_what_it_imports(project, line):
    found = []
    for number in (1, 22):
        project("mine.py", f"N = {number}")
        sys.modules.pop("mine", None)
        found.append(known(function := load(line)))
        assert (function(), known(function)) == (number, found[-1])
    assert found[0] != found[1]


def test_nesting_a_function_changes_nothing():
    nested = "def outer():\n def f(x): return [y for y in x]\n return f\nf = outer()"
    assert known(load(nested)) == known(load("def f(x): return [y for y in x]"))


def test_similar_values_differ():
    assert all_differ([
        1, 1.0, True, "1", b"1", bytearray(b"1"), None, 0.0, -0.0, [1], (1,), {1}, frozenset({1}), [[1]], {1: 1},
        ["a", "b"], ["ab"], ["ab", ""], {"a": 1, "b": 2}, {"b": 2, "a": 1}, "\ud800", np.float64(1), np.int64(1),
        np.zeros(2), np.zeros(2, "i8"), np.zeros((1, 2)), np.zeros(2, "M8[s]"), np.zeros(2, "M8[D]"), np.zeros(0),
        np.array([[1, 2], [3, 4]]), np.array([[1, 2], [3, 4]]).T, np.array(["a"], object), np.array(["b"], object),
        pa.array([1, 2])[:1], pa.array([1, 2])[1:], pa.array([None], pa.int64()), pa.table({"a": [1]}),
        pa.table({"b": [1]}), pa.scalar(1), str.lower, str.upper, np.sin, np.cos,
    ])  # fmt: skip


def test_identity_and_layout_make_no_difference():
    inner, text = [1, [2]], "".join(["so", "me"])
    assert known([inner, inner, "some", "some"]) == known([inner, [1, [2]], "some", text])
    assert known(np.arange(6)[::2]) == known(np.array([0, 2, 4]))
    assert known(pa.array(range(100))[8:16]) == known(pa.array(range(8, 16)))


def test_use_of_a_cached_function_makes_no_difference():
    cached = functools.lru_cache(lambda x: x)
    before = known(cached)
    cached(1)
    assert known(cached) == before


def test_random_graphs_with_cycles():
    def build(edges):
        nodes = [[number] for number in range(len(edges))]
        for node, targets in zip(nodes, edges, strict=True):
            node += [nodes[target] for target in targets]
        return nodes

    rng = random.Random(0)
    for _ in range(200):
        edges = [rng.choices(range(8), k=2) for _ in range(8)]
        before = known(build(edges))
        assert known(build(edges)) == before
        targets = rng.choice(edges)
        targets[0] = (targets[0] + rng.randrange(1, 8)) % 8
        assert known(build(edges)) != before


def test_deep_and_heavily_shared_structures():
    def tower(leaf):
        for _ in range(5000):
            leaf = [leaf, leaf]
        return leaf

    assert all_differ([tower(1), tower(2)])


USES_OF_MODULES = [
    "import mine.a\nf = lambda: mine.a.g()",
    "from mine.a import g\nf = lambda: g()",
    "import mine.a\nf = lambda name: getattr(mine.a, name)()",
    "def f():\n import mine.a\n return mine.a.g()",
    "def f():\n import mine.a as a\n return [a.g() for _ in 'x']",
    "def f():\n from mine import a\n return a.g()",
    "def f():\n from mine.a import g as h\n return h()",
]


@pytest.mark.parametrize("source", USES_OF_MODULES)
def test_users_modules_as_they_are_loaded(project, source):
    project("mine/__init__.py", "")
    project("mine/a.py", "def g():\n from . import b\n return b.N")
    project("mine/b.py", "N = 1\nUNUSED = 1")
    function = load(source)
    before = known(function)
    project("mine/b.py", "N = 2\nUNUSED = 1")
    assert known(function) == before
    module = importlib.reload(sys.modules["mine.b"])
    assert known(function) != before
    module.N, module.UNUSED = 1, 2
    assert known(function) == before


def test_a_module_loaded_by_path_under_a_library_name(project):
    results = []
    for number in "12":
        project("source.py", f"def loads(): return {number}")
        spec = importlib.util.spec_from_file_location("json", "source.py")
        module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        results.append(known(load("f = lambda: json.loads()", json=module)))
    assert results[0] != results[1]


@pytest.mark.parametrize("distribution", ["mine", "OtherName"])
@pytest.mark.parametrize("source", ["import mine\nf = lambda: mine.g()", "def f():\n import mine"])
def test_versions_of_installed_packages(project, monkeypatch, tmp_path, distribution, source):
    site = tmp_path / "site-packages"
    project("site-packages/mine/__init__.py", "def g(): pass")
    project(f"site-packages/{distribution}-1.0.dist-info/RECORD", "mine/__init__.py,,\n")
    project("site-packages/bystander-1.0.dist-info/RECORD", "bystander.py,,\n")
    monkeypatch.syspath_prepend(site)
    function = load(source)
    before = known(function)
    importlib.import_module("mine")
    for second, name in enumerate(["bystander", distribution]):
        assert known(function) == before
        (site / f"{name}-1.0.dist-info").rename(site / f"{name}-1.1.dist-info")
        os.utime(site, (second, second))
    assert known(function) != before


def test_a_patched_attribute_of_a_library(monkeypatch):
    function = load("import string\nf = lambda: string.digits")
    before = known(function)
    monkeypatch.setattr(string, "digits", "01")
    assert known(function) != before


@pytest.mark.parametrize(
    "source",
    [
        "import time\nf = lambda: time.time()",
        "from time import time as f",
        "import time\nf = lambda: time.strftime('%Y')",
        "from datetime import datetime\nf = lambda: datetime.now()",
        "import datetime\nf = datetime.date.today",
        "import random\nf = lambda: random.random()",
        "from random import random\nf = lambda: random()",
        "def f(x):\n from random import shuffle\n shuffle(x)",
        "import random\nf = lambda: random.Random().random()",
        "import numpy as np\nf = lambda: np.random.rand()",
        "from numpy.random import rand as f",
        "from numpy.random import default_rng\nf = lambda: default_rng().random()",
        "import numpy as np\nf = np.random.default_rng(0)",
        "def f():\n import torch\n return torch.randn(1)",
        "import uuid\nf = lambda: uuid.uuid4()",
        "def f(url):\n import requests\n return requests.get(url)",
        "from urllib.request import urlopen\nf = lambda url: urlopen(url)",
        "f = lambda name: globals()[name]",
        "f = (x for x in 'ab')",
        "import io\nf = io.StringIO('a')",
        "import sqlite3\nf = sqlite3.connect(':memory:')",
        "class A:\n def __loadstone_fingerprint__(s): return None\nf = A()",
        "class A:\n def __reduce__(s): raise OSError\nf = [A()]",
    ],
)
def test_what_cannot_be_captured_has_no_fingerprint(source):
    assert fingerprint(load(source)) is None


@pytest.mark.parametrize(
    ("source", "reads_all"),
    [
        ("import os\nf = lambda: os.environ['SOME']", False),
        ("import os\nf = lambda: os.environ.get('SOME', 'x')", False),
        ("from os import getenv\nf = lambda: getenv('SOME')", False),
        ("def f():\n from os import environ\n return environ['SOME']", False),
        ("import os\nf = lambda rest: os.getenv('SO' + rest)", True),
        ("import os\nf = os.environ.get", True),
    ],
)
def test_environment(monkeypatch, source, reads_all):
    function = load(source)
    before = known(function)
    monkeypatch.setenv("OTHER", "1")
    assert (known(function) != before) == reads_all
    before = known(function)
    monkeypatch.setenv("SOME", "1")
    assert known(function) != before


@pytest.mark.parametrize(
    "source",
    [
        "f = lambda: open('data/part-1.txt').read()",
        "f = lambda n: open(f'data/part-{n}.txt').read()",
        "f = lambda n: open('data/part-{}.txt'.format(n)).read()",
        "import os\nFOLDER = 'data'\nf = lambda name: open(os.path.join(FOLDER, name))",
        "import glob\nf = lambda: glob.glob('data/*.txt')",
        "import pathlib\nROOT = pathlib.Path('.')\nf = lambda: (ROOT / 'data/part-1.txt').read_text()",
        "import numpy as np\nf = np.loadtxt, {'files': ['x'] * 2000 + ['data/part-1.txt']}",
        "P = 'data/part-1.txt'\nf = lambda: open(P, 'a').write(open(P).read())",
    ],
)
def test_files_that_are_named(project, source):
    project("data/part-1.txt", "one")
    function = load(source)
    before = known(function)
    project("unrelated.txt", "")
    project("data/part-1.txt", "one")
    assert known(function) == before
    project("data/part-1.txt", "two")
    assert known(function) != before


@pytest.mark.parametrize(
    "source",
    [
        "LOG = 'text/log'\ndef f(x):\n with open(LOG, 'a') as log: log.write(x)",
        "import pathlib\nLOG = pathlib.Path('text/log')\nf = lambda x: LOG.open('a').write(x)",
        "f = lambda x: x.get('text')",
        "import numpy as np\nf = lambda x: np.array(x['text'].split('/') + ['.'])",
    ],
)
def test_files_that_are_not_read(project, source):
    function = load(source)
    before = known(function)
    project("text/log", "line")
    assert known(function) == before


def test_settings_of_the_process():
    import torch

    third = load("from decimal import Decimal\nf = lambda row: Decimal(1) / 3")
    usual = known(third)
    with decimal.localcontext(prec=5):
        assert known(third) != usual
    third(None)  # This sets the context's flags, which decide no value.
    assert known(third) == usual

    tenth = load("import torch\nf = lambda row: torch.tensor(0.1)")
    usual = known(tenth)
    torch.set_default_dtype(torch.float64)
    try:
        assert known(tenth) != usual
    finally:
        torch.set_default_dtype(torch.float32)


def test_torch():
    import torch

    def model(seed):
        torch.manual_seed(seed)
        return torch.nn.Sequential(torch.nn.Linear(2, 2), torch.nn.Dropout()).eval()

    used = model(0)
    used(torch.ones(2))
    assert known(used) == known(model(0))
    assert known(torch.arange(4)[::2]) == known(torch.tensor([0, 2]))
    ones = torch.ones(2)
    tensors = [ones, ones * 2, ones.bfloat16(), ones[0], ones[:0], ones.to_sparse()]
    assert all_differ([model(0), model(1), model(0).train(), *tensors])


@pytest.fixture
def make_tokenizer(tmp_path):
    from transformers import BertTokenizer

    (tmp_path / "vocab.txt").write_text("[PAD]\n[UNK]\n[CLS]\n[SEP]\n[MASK]\nhello\nworld\n##s\n")
    return functools.partial(BertTokenizer.from_pretrained, tmp_path)


def test_a_tokenizer_is_the_same_after_use(make_tokenizer, tmp_path):
    tokenizer = make_tokenizer(model_max_length=4)
    function = load("f = lambda x: tokenizer(x)", tokenizer=tokenizer)
    direct = load("f = lambda x: tokenizer.backend_tokenizer.encode(x)", tokenizer=tokenizer)
    before, direct_before = known(function), known(direct)
    tokenizer("hello " * 9)
    tokenizer(["hello worlds"], truncation=True, padding="max_length", max_length=3)
    (tmp_path / "checkpoint").touch()
    assert known(function) == before
    assert known(direct) != direct_before


def test_a_changed_tokenizer_differs(make_tokenizer):
    plain, added, left, normalizing = (make_tokenizer() for _ in range(4))
    added.add_tokens(["new"])
    left.padding_side = "left"
    normalizing.backend_tokenizer.normalizer.lowercase = False
    bare, truncating = make_tokenizer().backend_tokenizer, make_tokenizer().backend_tokenizer
    truncating.enable_truncation(3)
    assert all_differ([plain, added, left, normalizing, make_tokenizer(model_max_length=4), bare, truncating])
