name: flores
version: 1.0.0
description: >
  Wikipedia sentences translated between English and Nepali or Sinhala, for evaluating machine translation: the
  first FLORES, of 2019.
homepage: https://github.com/facebookresearch/flores
license: CC-BY-SA-4.0
citation: |
  @inproceedings{guzman2019flores,
    author = {Francisco Guzmán and Peng-Jen Chen and Myle Ott and others},
    title = {The {FLORES} Evaluation Datasets for Low-Resource Machine Translation: Nepali--English and Sinhala--English},
    booktitle = {Proceedings of EMNLP-IJCNLP},
    year = {2019}}
params:
  pair:
    type: language_pair
    choices: [[ne, en], [si, en]]
builder: parallel_text
options:
  languages: ["${pair.first}", "${pair.second}"]
files:
  dev:
    url: https://raw.githubusercontent.com/facebookresearch/flores/a6c830c6e1051fb4ac1a44b32358f00463f332bd/previous_releases/floresv1/data/wikipedia_en_ne_si_test_sets.tgz
    member:
      - wikipedia_en_ne_si_test_sets/wikipedia.dev.${pair}.${pair.first}
      - wikipedia_en_ne_si_test_sets/wikipedia.dev.${pair}.${pair.second}
  devtest:
    url: https://raw.githubusercontent.com/facebookresearch/flores/a6c830c6e1051fb4ac1a44b32358f00463f332bd/previous_releases/floresv1/data/wikipedia_en_ne_si_test_sets.tgz
    member:
      - wikipedia_en_ne_si_test_sets/wikipedia.devtest.${pair}.${pair.first}
      - wikipedia_en_ne_si_test_sets/wikipedia.devtest.${pair}.${pair.second}
  test:
    url: https://raw.githubusercontent.com/facebookresearch/flores/a6c830c6e1051fb4ac1a44b32358f00463f332bd/previous_releases/floresv1/data/wikipedia_en_ne_si_test_sets.tgz
    member:
      - wikipedia_en_ne_si_test_sets/wikipedia.test.${pair}.${pair.first}
      - wikipedia_en_ne_si_test_sets/wikipedia.test.${pair}.${pair.second}
features:
  translation:
    translation: ["${pair.first}", "${pair.second}"]
configs:
  default:
    config_name: ${pair}
  # Under the names neen and sien, programs expect `test` to be the publisher's devtest.
  customary:
    config_name: ${pair.first}${pair.second}
    splits: {validation: dev, test: devtest}
