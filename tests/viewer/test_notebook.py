import io
from html.parser import HTMLParser

import numpy as np
import PIL.Image
import pytest

from loadstone import Audio, ClassLabel, Dataset, DatasetDict, Features, Image, List, Translation, Value

MARKUP = '<script>alert(1)</script><img src=x onerror="alert(2)">&amp;'


class Page(HTMLParser):
    def __init__(self, dataset):
        super().__init__()
        self.source, self.tags, self.texts = dataset._repr_html_(), [], []
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.texts.append(data)

    def all(self, tag):
        return [attributes for name, attributes in self.tags if name == tag]


def png(side):
    file = io.BytesIO()
    PIL.Image.fromarray(np.random.default_rng(0).integers(0, 255, (side, side, 3), np.uint8)).save(file, "PNG")
    return {"bytes": file.getvalue(), "path": None}


def test_the_first_rows_are_shown_in_the_datasets_order():
    page = Page(Dataset.from_dict({"n": [f"row {n}" for n in range(1500)]}).select(range(1499, 0, -1)))
    assert [text for text in page.texts if text.startswith("row ")] == [f"row {n}" for n in range(1499, 1489, -1)]
    assert "Dataset: 1,499 rows (the first 10 shown) × 1 column" in page.texts


def test_labels_tags_and_translations():
    features = Features(
        label=ClassLabel(names=["no", "yes"]),
        tokens=List(Value("string")),
        ner_tags=List(ClassLabel(names=["O", "B-LOC"])),
        translation=Translation(["ar", "en"]),
    )
    row = {"label": 1, "tokens": ["in", "Rome"], "ner_tags": [0, 1], "translation": {"ar": "مرحبا", "en": "Hello"}}
    page = Page(Dataset.from_list([row], features=features))
    assert "yes" in page.texts
    assert page.texts[page.texts.index("B-LOC") - 1] == "Rome"
    assert [side["lang"] for side in page.all("p") if "lang" in side] == ["ar", "en"]


def test_data_is_text_wherever_it_stands():
    features = Features({MARKUP: Value("string"), "label": ClassLabel(names=[MARKUP]), "of": {MARKUP: Value("binary")}})
    dataset = Dataset.from_list([{MARKUP: MARKUP, "label": 0, "of": {MARKUP: MARKUP.encode()}}], features=features)
    page = Page(DatasetDict({MARKUP: dataset}))
    assert not page.all("script") + page.all("img")
    assert page.texts.count(MARKUP) == 5


@pytest.mark.parametrize("feature", [Image(), Audio()])
def test_media_that_is_markup_or_remote_is_not_loaded(feature):
    cells = [{"bytes": b"<svg onload='alert(1)'/>", "path": "a.png"}, {"bytes": b"", "path": "https://a.invalid/b"}]
    page = Page(Dataset.from_dict({"file": cells}, features=Features(file=feature)))
    assert not page.all("img") + page.all("audio")
    assert "a.png (not shown)" in page.texts


def test_the_output_stays_small():
    columns = {"image": [png(600)] * 12, "text": ["word " * 200_000] * 12, "ids": [list(range(50_000))] * 12}
    page = Page(Dataset.from_dict(columns).cast_column("image", Image()))
    assert [image["src"][:22] for image in page.all("img")] == ["data:image/png;base64,"] * 10
    assert len(page.source) < 1_500_000


def test_no_rows_no_columns_and_a_stream():
    assert "Dataset: 0 rows × 0 columns" in Page(Dataset.from_dict({})).texts
    assert "int64" in Page(Dataset.from_dict({"a": [1]}).select([])).texts
    assert not Page(Dataset.from_dict({"a": [1]}).to_iterable_dataset()).all("td")


def test_numbers_are_shown_as_they_are_stored():
    features = Features(floats=List(Value("float32")), ints=List(Value("int64")))
    page = Page(Dataset.from_list([{"floats": [0.1, None], "ints": [2**62 + 1, None, *range(50)]}], features=features))
    assert "0.1, null" in page.texts
    assert f"{2**62 + 1}, null, {', '.join(map(str, range(46)))}" in page.texts
    assert "… 4 more items" in page.texts
