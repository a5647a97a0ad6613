"""Train a bag-of-words classifier on several processes. Kill it at any time: the same command carries on.

torchrun --standalone --nproc-per-node 2 examples/resumable_training.py --output out

It may resume on another number of processes. Each step prints the rows that it trained on.
"""

import argparse
import json
import os
import zlib
from pathlib import Path

import torch
import torch.distributed as dist

import loadstone

BUCKETS = 4096
PADDING = 0


def hashed_words(row):
    return {"input_ids": [1 + zlib.crc32(word.encode()) % (BUCKETS - 1) for word in row["text"].lower().split()]}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, required=True)
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--save-every", type=int, default=20, metavar="STEPS")
    options = parser.parse_args()
    options.output.mkdir(parents=True, exist_ok=True)
    dist.init_process_group("gloo")

    # Every rank makes these calls. One downloads, prepares and maps; the others wait and open its result.
    splits = loadstone.load_dataset("banking77").map(hashed_words, remove_columns="text")
    classes = splits["train"].features["label"].num_classes
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.EmbeddingBag(BUCKETS, classes, padding_idx=PADDING))
    torch.nn.init.zeros_(model.module.weight)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.1)
    loader = splits["train"].loader(32, shuffle=True, seed=0, pad_value=PADDING)

    parts, checkpoint = {"model": model, "optimizer": optimizer, "loader": loader}, options.output / "checkpoint.pt"
    if checkpoint.exists():
        for name, state in torch.load(checkpoint).items():
            parts[name].load_state_dict(state)

    for epoch in range(loader.epoch, options.epochs):
        loader.set_epoch(epoch)
        for step, batch in enumerate(loader, 1):
            loss = torch.nn.functional.cross_entropy(model(batch["input_ids"]), batch["label"])
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            report(epoch=epoch, loss=loss.item(), rows=[] if batch.repeated else list(map(int, batch.indices)))
            if step % options.save_every == 0 and dist.get_rank() == 0:
                draft = checkpoint.with_suffix(".tmp")
                torch.save({name: part.state_dict() for name, part in parts.items()}, draft)
                draft.replace(checkpoint)

    accuracy = loadstone.load_metric("accuracy")
    for batch in splits["test"].loader(256, pad_value=PADDING):
        predictions = model.module(batch["input_ids"]).argmax(-1)
        accuracy.add_batch(predictions=predictions, references=batch["label"], ids=batch.indices)
    report(**accuracy.compute())
    dist.destroy_process_group()


def report(**values):
    # One write for each line, so that the ranks' lines do not mix.
    os.write(1, f"{json.dumps({'rank': dist.get_rank(), **values})}\n".encode())


if __name__ == "__main__":
    main()
