name: cs_restaurants
version: 1.0.0
description: >
  Dialogue acts about restaurants and the Czech sentences that express them, each also with its slot values replaced
  by placeholders.
homepage: https://github.com/UFAL-DSG/cs_restaurant_dataset
license: CC-BY-SA-4.0
citation: |
  @inproceedings{dusek2019czech,
    author = {Ondřej Dušek and Filip Jurčíček},
    title = {Neural Generation for {Czech}: Data and Baselines},
    booktitle = {Proceedings of INLG}, year = {2019}}
builder: json
files:
  train: https://raw.githubusercontent.com/UFAL-DSG/cs_restaurant_dataset/cfe59640760df373c55237355fa098ed25c1ed17/train.json
  validation: https://raw.githubusercontent.com/UFAL-DSG/cs_restaurant_dataset/cfe59640760df373c55237355fa098ed25c1ed17/devel.json
  test: https://raw.githubusercontent.com/UFAL-DSG/cs_restaurant_dataset/cfe59640760df373c55237355fa098ed25c1ed17/test.json
features:
  da: string
  delex_da: string
  text: string
  delex_text: string
expected:
  - {finding: duplicates, split: train, rows: 1196, reason: Short dialogue acts recur in the same words.}
  - {finding: duplicates, split: test, rows: 105, reason: Short dialogue acts recur in the same words.}
