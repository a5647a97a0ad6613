name: super_glue
version: 1.0.2
description: >
  Eight harder English understanding tasks, and two diagnostic sets. The publisher withholds the tasks' test labels,
  so they are -1.
homepage: https://super.gluebenchmark.com
license: Each task keeps the terms of its source corpus
citation: |
  @inproceedings{wang2019superglue,
    author = {Alex Wang and Yada Pruksachatkun and Nikita Nangia and others},
    title = {{SuperGLUE}: A Stickier Benchmark for General-Purpose Language Understanding Systems},
    booktitle = {Advances in Neural Information Processing Systems}, year = {2019}}
builder: json
columns: {others: drop}
hidden:
  test: [label]
configs:
  boolq:
    files:
      train: {url: "https://dl.fbaipublicfiles.com/glue/superglue/data/v2/BoolQ.zip", member: BoolQ/train.jsonl}
      validation: {url: "https://dl.fbaipublicfiles.com/glue/superglue/data/v2/BoolQ.zip", member: BoolQ/val.jsonl}
      test:
        url: https://dl.fbaipublicfiles.com/glue/superglue/data/v2/BoolQ.zip
        member: BoolQ/test.jsonl
        columns: {constants: {label: -1}}
    features: {question: string, passage: string, idx: int32, label: {label: ["False", "True"]}}
  cb:
    files:
      train: {url: "https://dl.fbaipublicfiles.com/glue/superglue/data/v2/CB.zip", member: CB/train.jsonl}
      validation: {url: "https://dl.fbaipublicfiles.com/glue/superglue/data/v2/CB.zip", member: CB/val.jsonl}
      test:
        url: https://dl.fbaipublicfiles.com/glue/superglue/data/v2/CB.zip
        member: CB/test.jsonl
        columns: {constants: {label: -1}}
    features: {premise: string, hypothesis: string, idx: int32, label: {label: [entailment, contradiction, neutral]}}
  copa:
    files:
      train: {url: "https://dl.fbaipublicfiles.com/glue/superglue/data/v2/COPA.zip", member: COPA/train.jsonl}
      validation: {url: "https://dl.fbaipublicfiles.com/glue/superglue/data/v2/COPA.zip", member: COPA/val.jsonl}
      test:
        url: https://dl.fbaipublicfiles.com/glue/superglue/data/v2/COPA.zip
        member: COPA/test.jsonl
        columns: {constants: {label: -1}}
    features:
      premise: string
      choice1: string
      choice2: string
      question: string
      idx: int32
      label: {label: [choice1, choice2]}
  multirc:
    builder: ./super_glue.py
    options: {task: multirc}
    files:
      train: {url: "https://dl.fbaipublicfiles.com/glue/superglue/data/v2/MultiRC.zip", member: MultiRC/train.jsonl}
      validation: {url: "https://dl.fbaipublicfiles.com/glue/superglue/data/v2/MultiRC.zip", member: MultiRC/val.jsonl}
      test: {url: "https://dl.fbaipublicfiles.com/glue/superglue/data/v2/MultiRC.zip", member: MultiRC/test.jsonl}
    features:
      paragraph: string
      question: string
      answer: string
      idx: {struct: {paragraph: int32, question: int32, answer: int32}}
      label: {label: ["False", "True"]}
  record:
    builder: ./super_glue.py
    options: {task: record}
    hidden: {test: [answers]}
    files:
      train: {url: "https://dl.fbaipublicfiles.com/glue/superglue/data/v2/ReCoRD.zip", member: ReCoRD/train.jsonl}
      validation: {url: "https://dl.fbaipublicfiles.com/glue/superglue/data/v2/ReCoRD.zip", member: ReCoRD/val.jsonl}
      test: {url: "https://dl.fbaipublicfiles.com/glue/superglue/data/v2/ReCoRD.zip", member: ReCoRD/test.jsonl}
    features:
      passage: string
      query: string
      entities: {list: string}
      answers: {list: string}
      idx: {struct: {passage: int32, query: int32}}
  rte:
    files:
      train: {url: "https://dl.fbaipublicfiles.com/glue/superglue/data/v2/RTE.zip", member: RTE/train.jsonl}
      validation: {url: "https://dl.fbaipublicfiles.com/glue/superglue/data/v2/RTE.zip", member: RTE/val.jsonl}
      test:
        url: https://dl.fbaipublicfiles.com/glue/superglue/data/v2/RTE.zip
        member: RTE/test.jsonl
        columns: {constants: {label: -1}}
    features: {premise: string, hypothesis: string, idx: int32, label: {label: [entailment, not_entailment]}}
  wic:
    files:
      train: {url: "https://dl.fbaipublicfiles.com/glue/superglue/data/v2/WiC.zip", member: WiC/train.jsonl}
      validation: {url: "https://dl.fbaipublicfiles.com/glue/superglue/data/v2/WiC.zip", member: WiC/val.jsonl}
      test:
        url: https://dl.fbaipublicfiles.com/glue/superglue/data/v2/WiC.zip
        member: WiC/test.jsonl
        columns: {constants: {label: -1}}
    features:
      word: string
      sentence1: string
      sentence2: string
      start1: int32
      start2: int32
      end1: int32
      end2: int32
      idx: int32
      label: {label: ["False", "True"]}
  wsc:
    builder: ./super_glue.py
    options: {task: wsc}
    files:
      train: {url: "https://dl.fbaipublicfiles.com/glue/superglue/data/v2/WSC.zip", member: WSC/train.jsonl}
      validation: {url: "https://dl.fbaipublicfiles.com/glue/superglue/data/v2/WSC.zip", member: WSC/val.jsonl}
      test: {url: "https://dl.fbaipublicfiles.com/glue/superglue/data/v2/WSC.zip", member: WSC/test.jsonl}
    features:
      text: string
      span1_index: int32
      span2_index: int32
      span1_text: string
      span2_text: string
      idx: int32
      label: {label: ["False", "True"]}
  axb:
    hidden: {}
    files:
      test: {url: "https://dl.fbaipublicfiles.com/glue/superglue/data/v2/AX-b.zip", member: AX-b/AX-b.jsonl}
    features: {sentence1: string, sentence2: string, idx: int32, label: {label: [entailment, not_entailment]}}
  axg:
    hidden: {}
    files:
      test: {url: "https://dl.fbaipublicfiles.com/glue/superglue/data/v2/AX-g.zip", member: AX-g/AX-g.jsonl}
    features: {premise: string, hypothesis: string, idx: int32, label: {label: [entailment, not_entailment]}}
absent:
  wsc.fixed: Its repairs to the texts are not the publisher's. Use wsc.
