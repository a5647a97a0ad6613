name: gem
version: 1.1.0
description: >
  CommonGen, from the GEM benchmark: write a sentence that uses a set of concepts. The publisher withholds the test
  references, so there `target` and `references` are empty, and scores cannot be computed locally.
homepage: https://gem-benchmark.com
license: CC-BY-SA-4.0; each member dataset also has its own terms
status: The files lie in a Hugging Face bucket, which may no longer answer.
citation: |
  @inproceedings{gehrmann2021gem,
    author = {Sebastian Gehrmann and others},
    title = {The {GEM} Benchmark: Natural Language Generation, its Evaluation and Metrics},
    booktitle = {Proceedings of the 1st Workshop on GEM}, year = {2021}}
config_name: common_gen
builder: ./gem.py
files:
  train:
    url: https://storage.googleapis.com/huggingface-nlp/datasets/common_gen/commongen_data.zip
    member: commongen.train.jsonl
    options: {split: train}
  validation:
    url: https://storage.googleapis.com/huggingface-nlp/datasets/common_gen/commongen_data.zip
    member: commongen.dev.jsonl
    options: {split: validation}
  test:
    url: https://storage.googleapis.com/huggingface-nlp/datasets/common_gen/commongen_data.zip
    member: commongen.test_noref.jsonl
    options: {split: test}
  challenge_train_sample:
    url: https://storage.googleapis.com/huggingface-nlp/datasets/gem/gem_challenge_sets/common_gen.zip
    member: common_gen/train_common_gen_RandomSample500.json
    options: {split: challenge_train_sample}
  challenge_validation_sample:
    url: https://storage.googleapis.com/huggingface-nlp/datasets/gem/gem_challenge_sets/common_gen.zip
    member: common_gen/validation_common_gen_RandomSample500.json
    options: {split: challenge_validation_sample}
  challenge_test_scramble:
    url: https://storage.googleapis.com/huggingface-nlp/datasets/gem/gem_challenge_sets/common_gen.zip
    member: common_gen/test_common_gen_ScrambleInputStructure500.json
    options: {split: challenge_test_scramble}
hidden:
  test: [target, references]
features:
  gem_id: string
  gem_parent_id: string
  concept_set_id: int32
  concepts: {list: string}
  target: string
  references: {list: string}
absent:
  "*": Of GEM's tasks, Loadstone has only common_gen.
expected:
  - {finding: empty, split: train, column: references, reason: Each training row has only its target.}
