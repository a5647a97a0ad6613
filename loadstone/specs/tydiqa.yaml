name: tydiqa
version: 1.1.0
description: >
  Questions in 11 typologically diverse languages. The primary task finds answers in whole Wikipedia articles, by
  UTF-8 byte offsets; the secondary task, in nine of the languages, finds them in a gold passage. primary_task.en and
  the like keep one language.
homepage: https://github.com/google-research-datasets/tydiqa
license: Apache-2.0; the passages are from Wikipedia
citation: |
  @article{clark2020tydiqa,
    author = {Jonathan H. Clark and Eunsol Choi and Michael Collins and others},
    title = {{TyDi QA}: A Benchmark for Information-Seeking Question Answering in Typologically Diverse Languages},
    journal = {Transactions of the ACL}, year = {2020}}
builder: ./tydiqa/primary_task.py
files:
  train: https://storage.googleapis.com/tydiqa/v1.0/tydiqa-v1.0-train.jsonl.gz
  validation: https://storage.googleapis.com/tydiqa/v1.0/tydiqa-v1.0-dev.jsonl.gz
columns: {others: drop}
features:
  passage_answer_candidates:
    sequence: {plaintext_start_byte: int32, plaintext_end_byte: int32}
  question_text: string
  document_title: string
  language: string
  annotations:
    sequence:
      passage_answer_candidate_index: int32
      minimal_answers_start_byte: int32
      minimal_answers_end_byte: int32
      yes_no_answer: string
  document_plaintext: string
  document_url: string
configs:
  primary_task: {}
  secondary_task:
    builder: ./tydiqa/secondary_task.py
    files:
      train: https://storage.googleapis.com/tydiqa/v1.1/tydiqa-goldp-v1.1-train.json
      validation: https://storage.googleapis.com/tydiqa/v1.1/tydiqa-goldp-v1.1-dev.json
    features:
      id: string
      title: string
      context: string
      question: string
      answers:
        sequence: {text: string, answer_start: int32}
  primary_task_by_language:
    config_name: primary_task.${language}
    columns:
      where: {language: "${language.name}"}
      others: drop
    params:
      language:
        choices: [ar, bn, en, fi, id, ja, ko, ru, sw, te, th]
        tables:
          name:
            {ar: arabic, bn: bengali, en: english, fi: finnish, id: indonesian, ja: japanese, ko: korean, ru: russian,
             sw: swahili, te: telugu, th: thai}
  secondary_task_by_language:
    config_name: secondary_task.${language}
    builder: ./tydiqa/secondary_task.py
    files:
      train: https://storage.googleapis.com/tydiqa/v1.1/tydiqa-goldp-v1.1-train.json
      validation: https://storage.googleapis.com/tydiqa/v1.1/tydiqa-goldp-v1.1-dev.json
    features:
      id: string
      title: string
      context: string
      question: string
      answers:
        sequence: {text: string, answer_start: int32}
    columns:
      where: {language: "${language.name}"}
      others: drop
    params:
      language:
        choices: [ar, bn, en, fi, id, ko, ru, sw, te]
        tables:
          name:
            {ar: arabic, bn: bengali, en: english, fi: finnish, id: indonesian, ko: korean, ru: russian, sw: swahili,
             te: telugu}
absent:
  secondary_task.ja: The gold passages leave out Japanese and Thai.
  secondary_task.th: The gold passages leave out Japanese and Thai.
