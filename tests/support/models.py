"""The pretrained files that tests and benchmarks read. `make models` fetches them, since tests may not go online."""

from pathlib import Path

FOLDER = Path(__file__).parents[2] / ".models"

TOKENIZER = ("config.json", "tokenizer.json", "tokenizer_config.json", "vocab.txt")
FILES = {
    "google-bert/bert-base-cased": TOKENIZER,
    "sentence-transformers/all-MiniLM-L6-v2": (*TOKENIZER, "model.safetensors"),
}


def folder_of(name):
    """The folder to give `from_pretrained`, or None if it has not been fetched."""
    return FOLDER / name if all((FOLDER / name / file).is_file() for file in FILES[name]) else None


if __name__ == "__main__":
    for name in [name for name in FILES if not folder_of(name)]:
        from huggingface_hub import hf_hub_download

        for file in FILES[name]:
            hf_hub_download(name, file, local_dir=FOLDER / name)
