"""Build sentence pairs for next-sentence prediction, with a batched `map` that changes the number of rows.

python examples/next_sentence.py --output pairs
"""

import argparse
import random
import re
from itertools import pairwise

from transformers import AutoTokenizer

import loadstone as datasets

FOLLOWS, RANDOM = 0, 1


def sentence_pairs(batch, indices):
    """Each sentence with the next, or half the time with one of another passage in the batch."""
    draw = random.Random(indices[0])  # Seeded by the batch, so that the pairs do not depend on num_proc.
    passages = [re.split(r"(?<=[.!?])\s+(?=[A-Z])", text) for text in batch["context"]]
    pairs = {"first": [], "second": [], "next_sentence_label": []}
    for at, sentences in enumerate(passages):
        others = passages[:at] + passages[at + 1 :]
        for first, second in pairwise(sentences):
            label = draw.choice([FOLLOWS, RANDOM]) if others else FOLLOWS
            pairs["first"].append(first)
            pairs["second"].append(second if label == FOLLOWS else draw.choice(draw.choice(others)))
            pairs["next_sentence_label"].append(label)
    return pairs


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="google-bert/bert-base-cased")
    parser.add_argument("--output", required=True)
    options = parser.parse_args(argv)

    questions = datasets.load_dataset("xquad", "en", split="validation")
    passages = datasets.Dataset.from_dict({"context": questions.unique("context")})
    pairs = passages.map(sentence_pairs, batched=True, batch_size=100, with_indices=True, remove_columns="context")
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    pairs = pairs.map(lambda batch: tokenizer(batch["first"], batch["second"], truncation=True), batched=True)
    pairs.save_to_disk(options.output)
    return pairs


if __name__ == "__main__":
    print(main())
