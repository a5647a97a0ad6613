name: squad_v2
version: 2.0.0
description: >
  SQuAD with added questions that their paragraph does not answer, whose `answers` are empty. `answer_start` counts
  code points into the context.
homepage: https://rajpurkar.github.io/SQuAD-explorer/
license: CC-BY-SA-4.0
citation: |
  @inproceedings{rajpurkar2018know,
    author = {Pranav Rajpurkar and Robin Jia and Percy Liang},
    title = {Know What You Don't Know: Unanswerable Questions for {SQuAD}},
    booktitle = {Proceedings of ACL}, year = {2018}}
config_name: [default, squad_v2]
builder: json
options: {field: data.paragraphs.qas, inherit: [title, context]}
files:
  train:
    url: https://rajpurkar.github.io/SQuAD-explorer/dataset/train-v2.0.json
    mirrors: https://raw.githubusercontent.com/rajpurkar/SQuAD-explorer/eee5fdbf62f8613a7812b03419e6b29617b74fd1/dataset/train-v2.0.json
  validation:
    url: https://rajpurkar.github.io/SQuAD-explorer/dataset/dev-v2.0.json
    mirrors: https://raw.githubusercontent.com/rajpurkar/SQuAD-explorer/eee5fdbf62f8613a7812b03419e6b29617b74fd1/dataset/dev-v2.0.json
columns: {drop: [is_impossible, plausible_answers]}
features:
  id: string
  title: string
  context: string
  question: string
  answers:
    sequence: {text: string, answer_start: int32}
