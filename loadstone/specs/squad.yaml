name: squad
version: 1.1.0
description: >
  Questions on English Wikipedia paragraphs, each answered by a span of its paragraph. `answer_start` counts code
  points into the context.
homepage: https://rajpurkar.github.io/SQuAD-explorer/
license: CC-BY-SA-4.0
citation: |
  @inproceedings{rajpurkar2016squad,
    author = {Pranav Rajpurkar and Jian Zhang and Konstantin Lopyrev and Percy Liang},
    title = {{SQuAD}: 100,000+ Questions for Machine Comprehension of Text},
    booktitle = {Proceedings of EMNLP}, year = {2016}}
config_name: [default, plain_text]
builder: json
options: {field: data.paragraphs.qas, inherit: [title, context]}
files:
  train:
    url: https://rajpurkar.github.io/SQuAD-explorer/dataset/train-v1.1.json
    mirrors: https://raw.githubusercontent.com/rajpurkar/SQuAD-explorer/eee5fdbf62f8613a7812b03419e6b29617b74fd1/dataset/train-v1.1.json
  validation:
    url: https://rajpurkar.github.io/SQuAD-explorer/dataset/dev-v1.1.json
    mirrors: https://raw.githubusercontent.com/rajpurkar/SQuAD-explorer/eee5fdbf62f8613a7812b03419e6b29617b74fd1/dataset/dev-v1.1.json
features:
  id: string
  title: string
  context: string
  question: string
  answers:
    sequence: {text: string, answer_start: int32}
