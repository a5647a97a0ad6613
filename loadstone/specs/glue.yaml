name: glue
version: 1.0.0
description: >
  Nine English sentence and sentence-pair tasks, and a diagnostic set. The publisher withholds the test labels of all
  but mrpc, so they are -1.
homepage: https://gluebenchmark.com
license: Each task keeps the terms of its source corpus
citation: |
  @inproceedings{wang2019glue,
    author = {Alex Wang and Amanpreet Singh and Julian Michael and Felix Hill and Omer Levy and Samuel R. Bowman},
    title = {{GLUE}: A Multi-Task Benchmark and Analysis Platform for Natural Language Understanding},
    booktitle = {Proceedings of ICLR}, year = {2019}}
builder: ./glue.py
hidden:
  test: [label]
configs:
  cola:
    files:
      train:
        url: https://dl.fbaipublicfiles.com/glue/data/CoLA.zip
        member: CoLA/train.tsv
        options: {header: [source, label, mark, sentence]}
      validation:
        url: https://dl.fbaipublicfiles.com/glue/data/CoLA.zip
        member: CoLA/dev.tsv
        options: {header: [source, label, mark, sentence]}
      test: {url: "https://dl.fbaipublicfiles.com/glue/data/CoLA.zip", member: CoLA/test.tsv}
    features: {sentence: string, label: {label: [unacceptable, acceptable]}, idx: int32}
  sst2:
    files:
      train: {url: "https://dl.fbaipublicfiles.com/glue/data/SST-2.zip", member: SST-2/train.tsv}
      validation: {url: "https://dl.fbaipublicfiles.com/glue/data/SST-2.zip", member: SST-2/dev.tsv}
      test: {url: "https://dl.fbaipublicfiles.com/glue/data/SST-2.zip", member: SST-2/test.tsv}
    features: {sentence: string, label: {label: [negative, positive]}, idx: int32}
  mrpc:
    options:
      headings: {sentence1: "#1 String", sentence2: "#2 String", label: Quality}
    hidden: {}
    files:
      train:
        url:
          - https://dl.fbaipublicfiles.com/glue/data/mrpc_dev_ids.tsv
          - https://dl.fbaipublicfiles.com/senteval/senteval_data/msr_paraphrase_train.txt
        options: {listed: false}
      validation:
        url:
          - https://dl.fbaipublicfiles.com/glue/data/mrpc_dev_ids.tsv
          - https://dl.fbaipublicfiles.com/senteval/senteval_data/msr_paraphrase_train.txt
        options: {listed: true}
      test: https://dl.fbaipublicfiles.com/senteval/senteval_data/msr_paraphrase_test.txt
    features: {sentence1: string, sentence2: string, label: {label: [not_equivalent, equivalent]}, idx: int32}
  qqp:
    options:
      headings: {label: is_duplicate}
    files:
      train: {url: "https://dl.fbaipublicfiles.com/glue/data/QQP-clean.zip", member: QQP/train.tsv}
      validation: {url: "https://dl.fbaipublicfiles.com/glue/data/QQP-clean.zip", member: QQP/dev.tsv}
      test: {url: "https://dl.fbaipublicfiles.com/glue/data/QQP-clean.zip", member: QQP/test.tsv}
    features: {question1: string, question2: string, label: {label: [not_duplicate, duplicate]}, idx: int32}
  stsb:
    options:
      headings: {label: score}
    files:
      train: {url: "https://dl.fbaipublicfiles.com/glue/data/STS-B.zip", member: STS-B/train.tsv}
      validation: {url: "https://dl.fbaipublicfiles.com/glue/data/STS-B.zip", member: STS-B/dev.tsv}
      test: {url: "https://dl.fbaipublicfiles.com/glue/data/STS-B.zip", member: STS-B/test.tsv}
    features: {sentence1: string, sentence2: string, label: float32, idx: int32}
  mnli:
    options:
      headings: {premise: sentence1, hypothesis: sentence2, label: gold_label}
    hidden: {test_matched: [label], test_mismatched: [label]}
    files:
      train: {url: "https://dl.fbaipublicfiles.com/glue/data/MNLI.zip", member: MNLI/train.tsv}
      validation_matched: {url: "https://dl.fbaipublicfiles.com/glue/data/MNLI.zip", member: MNLI/dev_matched.tsv}
      validation_mismatched: {url: "https://dl.fbaipublicfiles.com/glue/data/MNLI.zip", member: MNLI/dev_mismatched.tsv}
      test_matched: {url: "https://dl.fbaipublicfiles.com/glue/data/MNLI.zip", member: MNLI/test_matched.tsv}
      test_mismatched: {url: "https://dl.fbaipublicfiles.com/glue/data/MNLI.zip", member: MNLI/test_mismatched.tsv}
    features: {premise: string, hypothesis: string, label: {label: [entailment, neutral, contradiction]}, idx: int32}
  mnli_mismatched:
    options:
      headings: {premise: sentence1, hypothesis: sentence2, label: gold_label}
    files:
      validation: {url: "https://dl.fbaipublicfiles.com/glue/data/MNLI.zip", member: MNLI/dev_mismatched.tsv}
      test: {url: "https://dl.fbaipublicfiles.com/glue/data/MNLI.zip", member: MNLI/test_mismatched.tsv}
    features: {premise: string, hypothesis: string, label: {label: [entailment, neutral, contradiction]}, idx: int32}
  mnli_matched:
    options:
      headings: {premise: sentence1, hypothesis: sentence2, label: gold_label}
    files:
      validation: {url: "https://dl.fbaipublicfiles.com/glue/data/MNLI.zip", member: MNLI/dev_matched.tsv}
      test: {url: "https://dl.fbaipublicfiles.com/glue/data/MNLI.zip", member: MNLI/test_matched.tsv}
    features: {premise: string, hypothesis: string, label: {label: [entailment, neutral, contradiction]}, idx: int32}
  qnli:
    files:
      train: {url: "https://dl.fbaipublicfiles.com/glue/data/QNLIv2.zip", member: QNLI/train.tsv}
      validation: {url: "https://dl.fbaipublicfiles.com/glue/data/QNLIv2.zip", member: QNLI/dev.tsv}
      test: {url: "https://dl.fbaipublicfiles.com/glue/data/QNLIv2.zip", member: QNLI/test.tsv}
    features: {question: string, sentence: string, label: {label: [entailment, not_entailment]}, idx: int32}
  rte:
    files:
      train: {url: "https://dl.fbaipublicfiles.com/glue/data/RTE.zip", member: RTE/train.tsv}
      validation: {url: "https://dl.fbaipublicfiles.com/glue/data/RTE.zip", member: RTE/dev.tsv}
      test: {url: "https://dl.fbaipublicfiles.com/glue/data/RTE.zip", member: RTE/test.tsv}
    features: {sentence1: string, sentence2: string, label: {label: [entailment, not_entailment]}, idx: int32}
  wnli:
    files:
      train: {url: "https://dl.fbaipublicfiles.com/glue/data/WNLI.zip", member: WNLI/train.tsv}
      validation: {url: "https://dl.fbaipublicfiles.com/glue/data/WNLI.zip", member: WNLI/dev.tsv}
      test: {url: "https://dl.fbaipublicfiles.com/glue/data/WNLI.zip", member: WNLI/test.tsv}
    features: {sentence1: string, sentence2: string, label: {label: [not_entailment, entailment]}, idx: int32}
  ax:
    options:
      headings: {premise: sentence1, hypothesis: sentence2}
    files:
      test: https://dl.fbaipublicfiles.com/glue/data/AX.tsv
    features: {premise: string, hypothesis: string, label: {label: [entailment, neutral, contradiction]}, idx: int32}
