name: demo
version: 1.0.0
description: >
  Short reviews of imaginary kitchenware, to try Loadstone without a network. Synthetic: the texts and labels were
  written by a language model for this purpose, and describe no real product or person.
license: Apache-2.0
builder: csv
files:
  train: demo/train.csv
  test: demo/test.csv
features:
  text: string
  language: string
  stars: int8
  label:
    label: {neg: negative, pos: positive}
splits:
  train: train[:75%]
  validation: train[75%:]
  test: test
