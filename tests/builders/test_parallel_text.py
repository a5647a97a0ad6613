import pytest

from loadstone import load_dataset


def sides(folder, german, english, **request):
    for language, names in ("de", german), ("en", english):
        for at, name in enumerate(names):
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(f"{language} {at}\n")
    return list(load_dataset("parallel_text", data_dir=folder, languages=["en", "de"], split="train", **request))


@pytest.mark.parametrize(
    ("german", "english"),
    [
        (["news.de"], ["news.en"]),
        (["a.en-de.de", "b.en-de.de"], ["a.en-de.en", "b.en-de.en"]),
        (["de/1.txt", "de/2.txt"], ["en/1.txt", "en/2.txt"]),
        (["news_de.txt"], ["news_en.txt"]),
    ],
)
@pytest.mark.parametrize("files", ["folder", "glob", "list"])
def test_a_file_that_names_its_language_gives_that_side(tmp_path, german, english, files):
    data_files = {"folder": None, "glob": "**/*", "list": german + english}[files]
    expected = [{"translation": {"de": f"de {at}", "en": f"en {at}"}} for at in range(len(german))]
    assert sides(tmp_path, german, english, data_files=data_files) == expected


@pytest.mark.parametrize(("german", "english"), [("a.txt", "b.txt"), ("de-en.txt", "en-de.txt"), ("en.tgt", "en.src")])
def test_other_files_come_in_the_order_of_the_languages(tmp_path, german, english):
    rows = sides(tmp_path, [german], [english], data_files=[english, german])
    assert rows == [{"translation": {"de": "de 0", "en": "en 0"}}]
