name: go_emotions
version: 1.0.0
description: >
  English Reddit comments labelled with 27 emotions or as neutral. simplified has the agreed labels of each comment,
  and raw a row for each comment and rater.
homepage: https://github.com/google-research/google-research/tree/master/goemotions
license: Apache-2.0
status: The simplified files lie on a GitHub branch rather than at a commit, so only their checksums pin them.
citation: |
  @inproceedings{demszky2020goemotions,
    author = {Dorottya Demszky and Dana Movshovitz-Attias and Jeongwoo Ko and others},
    title = {{GoEmotions}: A Dataset of Fine-Grained Emotions},
    booktitle = {Proceedings of ACL}, year = {2020}}
builder: csv
default_config: simplified
configs:
  simplified:
    options: {sep: "\t", quoting: 0, header: false}
    files:
      train: https://github.com/google-research/google-research/raw/master/goemotions/data/train.tsv
      validation: https://github.com/google-research/google-research/raw/master/goemotions/data/dev.tsv
      test: https://github.com/google-research/google-research/raw/master/goemotions/data/test.tsv
    columns:
      split: {labels: ","}
    features:
      text: string
      labels:
        list:
          label:
            [admiration, amusement, anger, annoyance, approval, caring, confusion, curiosity, desire, disappointment,
             disapproval, disgust, embarrassment, excitement, fear, gratitude, grief, joy, love, nervousness,
             optimism, pride, realization, relief, remorse, sadness, surprise, neutral]
      id: string
  raw:
    files:
      train: https://storage.googleapis.com/gresearch/goemotions/data/full_dataset/goemotions_{1..3}.csv
    # float32 would round created_utc by up to a minute.
    features:
      {text: string, id: string, author: string, subreddit: string, link_id: string, parent_id: string,
       created_utc: float64, rater_id: int32, example_very_unclear: bool, admiration: int32, amusement: int32,
       anger: int32, annoyance: int32, approval: int32, caring: int32, confusion: int32, curiosity: int32,
       desire: int32, disappointment: int32, disapproval: int32, disgust: int32, embarrassment: int32,
       excitement: int32, fear: int32, gratitude: int32, grief: int32, joy: int32, love: int32, nervousness: int32,
       optimism: int32, pride: int32, realization: int32, relief: int32, remorse: int32, sadness: int32,
       surprise: int32, neutral: int32}
