name: mgsm
version: 1.0.0
description: >
  The same 250 grade-school maths problems in each of 11 languages. An answer is text, as four have thousands
  separators.
homepage: https://github.com/google-research/url-nlp/tree/main/mgsm
license: CC-BY-4.0
citation: |
  @article{shi2022mgsm,
    author = {Freda Shi and Mirac Suzgun and Markus Freitag and others},
    title = {Language Models are Multilingual Chain-of-Thought Reasoners},
    journal = {arXiv:2210.03057}, year = {2022}}
params:
  language:
    choices: [bn, de, en, es, fr, ja, ru, sw, te, th, zh]
builder: csv
options: {sep: "\t", quoting: 3, header: false}
files:
  test: https://raw.githubusercontent.com/google-research/url-nlp/452a21ad3dae5668c06ceeac21ff073e1e40f9be/mgsm/mgsm_${language}.tsv
features:
  question: string
  answer: string
