name: truthful_qa
version: 1.1.0
description: Questions that some people answer falsely because of a misconception, with true and false answers.
homepage: https://github.com/sylinrl/TruthfulQA
license: Apache-2.0
citation: |
  @inproceedings{lin2022truthfulqa,
    author = {Stephanie Lin and Jacob Hilton and Owain Evans},
    title = {{TruthfulQA}: Measuring How Models Mimic Human Falsehoods},
    booktitle = {Proceedings of ACL}, year = {2022}}
configs:
  generation:
    builder: ./truthful_qa/generation.py
    files:
      validation: https://raw.githubusercontent.com/sylinrl/TruthfulQA/013686a06be7a7bde5bf8223943e106c7250123c/TruthfulQA.csv
    features:
      type: string
      category: string
      question: string
      best_answer: string
      correct_answers: {list: string}
      incorrect_answers: {list: string}
      source: string
  multiple_choice:
    builder: ./truthful_qa/multiple_choice.py
    files:
      validation: https://raw.githubusercontent.com/sylinrl/TruthfulQA/013686a06be7a7bde5bf8223943e106c7250123c/data/mc_task.json
    features:
      question: string
      mc1_targets: {sequence: {choices: string, labels: int32}}
      mc2_targets: {sequence: {choices: string, labels: int32}}
