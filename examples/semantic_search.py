"""Find the banking questions that mean what a query means, whatever their words.

pip install "loadstone[search,torch]" transformers
python examples/semantic_search.py "someone took my wallet" "how long does a wire take"
"""

import argparse

import faiss
import torch
from transformers import AutoModel, AutoTokenizer

from loadstone import load_dataset


def embedder(name):
    """A function from texts to unit vectors: the mean of each text's token vectors, without the padding."""
    tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name)

    def embed(texts):
        tokens = tokenizer(list(texts), padding=True, truncation=True, max_length=256, return_tensors="pt")
        with torch.inference_mode():
            total = (model(**tokens).last_hidden_state * tokens["attention_mask"][..., None]).sum(dim=1)
        return torch.nn.functional.normalize(total).numpy()

    return embed


def main():
    parser = argparse.ArgumentParser(description="Search banking77 by meaning.")
    parser.add_argument("queries", nargs="+")
    parser.add_argument("--model", default="sentence-transformers/all-MiniLM-L6-v2", help="a Hub name or a folder")
    parser.add_argument("--split", default="test")
    parser.add_argument("-k", type=int, default=5, help="the number of questions to show for each query")
    arguments = parser.parse_args()

    embed = embedder(arguments.model)
    questions = load_dataset("banking77", split=arguments.split)
    questions = questions.map(lambda batch: {"vector": embed(batch["text"])}, batched=True, batch_size=64)
    # The inner product of unit vectors is their cosine.
    questions.add_faiss_index("vector", metric_type=faiss.METRIC_INNER_PRODUCT)

    intents = questions.features["label"].names
    found = questions.get_nearest_examples_batch("vector", embed(arguments.queries), arguments.k)
    for query, scores, rows in zip(arguments.queries, *found, strict=True):
        print(query)
        for score, label, text in zip(scores, rows["label"], rows["text"], strict=True):
            print(f"  {score:.2f}  {intents[label]}: {text.strip()}")


if __name__ == "__main__":
    main()
