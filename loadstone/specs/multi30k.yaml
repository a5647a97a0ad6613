name: multi30k
version: 1.0.0
description: >
  Image captions in Czech, German, English and French, any two of which make a pair. `test` is that of 2016; the 2017
  test sets have no Czech.
homepage: https://github.com/multi30k/dataset
license: Not stated; commonly cited as CC-BY-NC-SA-4.0
citation: |
  @inproceedings{elliott2016multi30k,
    author = {Desmond Elliott and Stella Frank and Khalil Sima'an and Lucia Specia},
    title = {{Multi30K}: Multilingual English-German Image Descriptions},
    booktitle = {Proceedings of the 5th Workshop on Vision and Language}, year = {2016}}
config_name: ${pair}
builder: parallel_text
options:
  languages: ["${pair.first}", "${pair.second}"]
files:
  train:
    - https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/train.${pair.first}.gz
    - https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/train.${pair.second}.gz
  validation:
    - https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/val.${pair.first}.gz
    - https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/val.${pair.second}.gz
  test:
    - https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2016_flickr.${pair.first}.gz
    - https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2016_flickr.${pair.second}.gz
  test_2017_flickr:
    - https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2017_flickr.${pair.first}.gz
    - https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2017_flickr.${pair.second}.gz
  test_2017_mscoco:
    - https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2017_mscoco.${pair.first}.gz
    - https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2017_mscoco.${pair.second}.gz
  test_2018_flickr:
    - https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2018_flickr.${pair.first}.gz
    - https://raw.githubusercontent.com/multi30k/dataset/a3d2e0d26b56f3846f66a952536ffed4e401d05a/data/task1/raw/test_2018_flickr.${pair.second}.gz
features:
  translation:
    translation: ["${pair.first}", "${pair.second}"]
configs:
  without_czech:
    params:
      pair: {type: language_pair, choices: [[de, en], [de, fr], [en, fr]]}
  with_czech:
    params:
      pair: {type: language_pair, choices: [[cs, de], [cs, en], [cs, fr]]}
    splits: {train: train, validation: validation, test: test, test_2018_flickr: test_2018_flickr}
