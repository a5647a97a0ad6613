"""Datasets that are tables: CSV, TSV, xlsx and flat JSON."""

import io

import openpyxl

from tests.catalog.contract import Layout, Real, one_file
from tests.support.files import gzipped, tar_gz, zipped

SPLITS = {"train": "train", "validation": "val", "test": "test"}
AMAZON = {
    "marketplace": "US",
    "customer_id": "007",
    "review_id": "R1",
    "product_id": "0439023483",
    "product_parent": "12",
    "product_title": '"Soft" 12" bear',
    "product_category": "Baby",
    "star_rating": "5",
    "helpful_votes": "0",
    "total_votes": "2",
    "vine": "N",
    "verified_purchase": "Y",
    "review_headline": "N/A",
    "review_body": '"Never closed',
    "review_date": "2015-08-31",
}
EMOTIONS = """admiration amusement anger annoyance approval caring confusion curiosity desire disappointment disapproval
disgust embarrassment excitement fear gratitude grief joy love nervousness optimism pride realization relief remorse
sadness surprise neutral""".split()  # noqa: SIM905


def _penguins(entry):
    raw = entry["first_row"]
    if entry["config"] == "raw":
        first = {"Stage": raw["Stage"], "Sample Number": 1, "Delta 15 N (o/oo)": None, "Culmen Depth (mm)": 18.7}
    else:
        first = raw | {"species": 0, "bill_length_mm": 39.1, "bill_depth_mm": 18.7}
        first |= {name: int(raw[name]) for name in ("flipper_length_mm", "body_mass_g", "year")}
    yield entry["config"], "train", entry["rows"], first


def _banking77(raw):
    # Positions in the alphabetical order of the intents.
    return {"text": raw["text"], "label": {"card_arrival": 11}[raw["category"]]}


def _workbook():
    book = openpyxl.Workbook()
    book.active.title = "Sheet1"
    for row in [
        ["Article Number", "URL of article", "Fake or Satire?", "URL of rebutting article", "Fake or Satire?"],
        [375, "http://a.example/1", "Fake", "http://b.example/1", "Satire"],
        [None] * 5,
        [376, "http://a.example/2", "Satire ", None, None],
    ]:
        book.active.append(row)
    book.active["E888"].number_format = "0.00"
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def _raw_emotions(number, unclear):
    header = "text,id,author,subreddit,link_id,parent_id,created_utc,rater_id,example_very_unclear,"
    marks = ",".join(str(int(name == "joy")) for name in EMOTIONS)
    return (
        f'{header}{",".join(EMOTIONS)}\n"So, ""good""",e{number},NaN,nrl,t3_a,t1_b,1548381039.0,7,{unclear},{marks}\n'
    )


def _tweets(config, folder, label):
    files = {}
    for part in SPLITS.values():
        files[f"{folder}/{part}_text.txt"] = f'{part} "one\u2028line \nNA\n'
        files[f"{folder}/{part}_labels.txt"] = f"{label}\n0\n"
    rows = {
        split: [{"text": f'{part} "one\u2028line', "label": label}, {"text": "NA", "label": 0}]
        for split, part in SPLITS.items()
    }
    return Layout("tweet_eval", config, files, rows)


CHECKS = [
    Real("banking77", one_file(_banking77)),
    Real("cs_restaurants", one_file()),
    Real("gsm8k", one_file()),
    Real("mgsm", one_file(lambda raw: {"question": raw[0], "answer": raw[1]})),
    Real("openai_humaneval", one_file()),
    Real("penguins", _penguins),
    Layout(
        "ag_news",
        None,
        {
            "train.csv": '"3","Rates; up","A ""big"" rise\\in March, again"\n"1","2004","NA"\n',
            "test.csv": '"4","Chips","Smaller \\$5 ones"\n',
        },
        {
            "train": [{"text": 'Rates; up A "big" rise\\in March, again', "label": 2}, {"text": "2004 NA", "label": 0}],
            "test": [{"text": "Chips Smaller \\$5 ones", "label": 3}],
        },
    ),
    Layout(
        "amazon_us_reviews",
        "Baby_v1_00",
        {"amazon_reviews_us_Baby_v1_00.tsv.gz": gzipped("\t".join(AMAZON) + 2 * ("\n" + "\t".join(AMAZON.values())))},
        {"train": 2 * [AMAZON | dict(star_rating=5, helpful_votes=0, total_votes=2, vine=0, verified_purchase=1)]},  # noqa: C408
        manual=True,
    ),
    Layout(
        "fake_news_english",
        None,
        {
            "FakeNewsData.zip": zipped(
                {
                    "__MACOSX/FakeNewsData/._Fake News Stories.xlsx": "no workbook",
                    "FakeNewsData/StoryText 2/Fake/375.txt": "a story",
                    "FakeNewsData/Fake News Stories.xlsx": _workbook(),
                }
            )
        },
        {
            "train": [
                {
                    "article_number": number,
                    "url_of_article": f"http://a.example/{number - 374}",
                    "fake_or_satire": label,
                    "url_of_rebutting_article": rebuttal,
                }
                for number, label, rebuttal in [(375, 1, "http://b.example/1"), (376, 0, None)]
            ]
        },
    ),
    Layout(
        "go_emotions",
        "simplified",
        {
            "train.tsv": '"She said ""no"", twice"\t2,27\te1\nFine\t4\te2\n',
            "dev.tsv": "Only one\t0\te3\n",
            "test.tsv": "Two\t1,23\te4\n",
        },
        {
            "train": [
                {"text": 'She said "no", twice', "labels": [2, 27], "id": "e1"},
                {"text": "Fine", "labels": [4], "id": "e2"},
            ],
            "validation": [{"text": "Only one", "labels": [0], "id": "e3"}],
            "test": [{"text": "Two", "labels": [1, 23], "id": "e4"}],
        },
    ),
    Layout(
        "go_emotions",
        "raw",
        {f"goemotions_{n}.csv": _raw_emotions(n, word) for n, word in enumerate(["False", "TRUE", "false"], 1)},
        {
            "train": [
                {"text": 'So, "good"', "id": f"e{n}", "author": "NaN", "subreddit": "nrl", "link_id": "t3_a"}
                | {"parent_id": "t1_b", "created_utc": 1548381039, "rater_id": 7, "example_very_unclear": n == 2}
                | dict.fromkeys(EMOTIONS, 0)
                | {"joy": 1}
                for n in (1, 2, 3)
            ]
        },
    ),
    Layout(
        "imdb",
        "plain_text",
        {
            "aclImdb_v1.tar.gz": tar_gz(
                {
                    "aclImdb/test/neg/0_2.txt": "Dull.<br /><br />Long.",
                    "aclImdb/test/urls_neg.txt": "http://a.example",
                    "aclImdb/train/labeledBow.feat": "9 0:9",
                    "aclImdb/train/urls_pos.txt": "http://a.example",
                    "aclImdb/train/pos/9_9.txt": " Fine\x85café ",
                    "aclImdb/train/unsup/0_0.txt": "A film.",
                    "aclImdb/train/neg/1_1.txt": "Bad.",
                }
            )
        },
        {
            "train": [{"text": " Fine\x85café ", "label": 1}, {"text": "Bad.", "label": 0}],
            "test": [{"text": "Dull.<br /><br />Long.", "label": 0}],
            "unsupervised": [{"text": "A film.", "label": -1}],
        },
    ),
    Layout(
        "iris",
        None,
        {"iris.data": "5.5,3.5,1.25,0.5,Iris-setosa\n6.0,3.0,5.0,1.75,Iris-virginica\n\n"},
        {
            "train": [
                {"sepal_length": 5.5, "sepal_width": 3.5, "petal_length": 1.25, "petal_width": 0.5, "species": 0},
                {"sepal_length": 6, "sepal_width": 3, "petal_length": 5, "petal_width": 1.75, "species": 2},
            ]
        },
    ),
    _tweets("emoji", "emoji", 19),
    _tweets("sentiment", "sentiment", 2),
    _tweets("stance_hillary", "stance/hillary", 2),
]
