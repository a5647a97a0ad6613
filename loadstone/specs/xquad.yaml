name: xquad
version: 1.0.0
description: >
  The same 1,190 extractive question-answering examples in each of 12 languages. `answer_start` counts code points
  into the context, which is therefore never trimmed.
homepage: https://github.com/google-deepmind/xquad
license: CC-BY-SA-4.0
citation: |
  @article{artetxe2019xquad,
    author = {Mikel Artetxe and Sebastian Ruder and Dani Yogatama},
    title = {On the Cross-lingual Transferability of Monolingual Representations},
    journal = {arXiv:1910.11856},
    year = {2019}}
params:
  language:
    choices: [ar, de, el, en, es, hi, ro, ru, th, tr, vi, zh]
config_name:
  - ${language}
  - xquad.${language}
builder: json
options:
  field: data.paragraphs.qas
  inherit: [context]
files:
  validation: https://raw.githubusercontent.com/google-deepmind/xquad/7d30520c717524000f0d9d2f9c10a069acd9d285/xquad.${language}.json
features:
  id: string
  context: string
  question: string
  answers:
    sequence: {text: string, answer_start: int32}
