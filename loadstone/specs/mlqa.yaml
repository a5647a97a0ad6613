name: mlqa
version: 1.0.0
description: >
  Extractive question answering in seven languages. mlqa.de.en has German contexts and English questions.
  mlqa-translate-train is SQuAD machine-translated into a language, and mlqa-translate-test a language's test set
  machine-translated into English; in those two, `answer_start` may miss the answer.
homepage: https://github.com/facebookresearch/MLQA
license: CC-BY-SA-3.0
citation: |
  @inproceedings{lewis2020mlqa,
    author = {Patrick Lewis and Barlas Oğuz and Ruty Rinott and Sebastian Riedel and Holger Schwenk},
    title = {{MLQA}: Evaluating Cross-lingual Extractive Question Answering},
    booktitle = {Proceedings of ACL}, year = {2020}}
builder: json
options: {field: data.paragraphs.qas, inherit: [context]}
columns: {others: drop}
features:
  context: string
  question: string
  answers:
    sequence: {answer_start: int32, text: string}
  id: string
params:
  language: {choices: [ar, de, es, hi, vi, zh]}
configs:
  mlqa:
    params:
      context: {choices: [ar, de, en, es, hi, vi, zh]}
      question: {choices: [ar, de, en, es, hi, vi, zh]}
    files:
      validation:
        url: https://dl.fbaipublicfiles.com/MLQA/MLQA_V1.zip
        member: MLQA_V1/dev/dev-context-${context}-question-${question}.json
      test:
        url: https://dl.fbaipublicfiles.com/MLQA/MLQA_V1.zip
        member: MLQA_V1/test/test-context-${context}-question-${question}.json
  mlqa-translate-train:
    files:
      train:
        url: https://dl.fbaipublicfiles.com/MLQA/mlqa-translate-train.tar.gz
        member: mlqa-translate-train/${language}_squad-translate-train-train-v1.1.json
      validation:
        url: https://dl.fbaipublicfiles.com/MLQA/mlqa-translate-train.tar.gz
        member: mlqa-translate-train/${language}_squad-translate-train-dev-v1.1.json
  mlqa-translate-test:
    files:
      test:
        url: https://dl.fbaipublicfiles.com/MLQA/mlqa-translate-test.tar.gz
        member: mlqa-translate-test/translate-test-context-${language}-question-${language}.json
absent:
  "*translate-train.en": The English original is SQuAD, which serves instead. Call load_dataset("squad").
  "*translate-test.en": The English test set needs no translation. It is mlqa.en.en.
