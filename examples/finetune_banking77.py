"""Fine-tune a classifier on banking77 with the transformers Trainer.

python examples/finetune_banking77.py --output out [--streaming]
"""

import argparse

from transformers import AutoModelForSequenceClassification, AutoTokenizer, Trainer, TrainingArguments, set_seed

import loadstone as datasets


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="google-bert/bert-base-cased")
    parser.add_argument("--output", required=True)
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--learning-rate", type=float, default=5e-5)
    parser.add_argument("--streaming", action="store_true", help="read the rows as they are needed, and keep none")
    options = parser.parse_args(argv)
    set_seed(0)

    splits = datasets.load_dataset("banking77", streaming=options.streaming)
    intents = splits["train"].features["label"].names
    tokenizer = AutoTokenizer.from_pretrained(options.model)
    splits = splits.map(lambda batch: tokenizer(batch["text"], truncation=True), batched=True, remove_columns="text")
    # The file is sorted by intent, so a stream's buffer must hold all of it. The Trainer shuffles a Dataset itself.
    train = splits["train"].shuffle(seed=0, buffer_size=20_000) if options.streaming else splits["train"]
    accuracy = datasets.load_metric("accuracy")

    trainer = Trainer(
        AutoModelForSequenceClassification.from_pretrained(options.model, id2label=dict(enumerate(intents))),
        TrainingArguments(
            options.output,
            max_steps=options.steps,
            learning_rate=options.learning_rate,
            per_device_train_batch_size=32,
            per_device_eval_batch_size=128,
            save_strategy="no",
        ),
        train_dataset=train,
        eval_dataset=splits["test"],
        processing_class=tokenizer,
        compute_metrics=lambda out: accuracy.compute(predictions=out.predictions.argmax(-1), references=out.label_ids),
    )
    trainer.train()
    trainer.save_model()
    return trainer.evaluate()


if __name__ == "__main__":
    print(main())
