name: gsm8k
version: 1.1.0
description: >
  Grade-school maths word problems with worked solutions. A solution's last line is `#### ` and the number. The
  socratic config asks a sub-question before each step.
homepage: https://github.com/openai/grade-school-math
license: MIT
citation: |
  @article{cobbe2021gsm8k,
    author = {Karl Cobbe and Vineet Kosaraju and Mohammad Bavarian and others},
    title = {Training Verifiers to Solve Math Word Problems},
    journal = {arXiv:2110.14168},
    year = {2021}}
builder: json
features:
  question: string
  answer: string
default_config: main
configs:
  main:
    files:
      train: https://raw.githubusercontent.com/openai/grade-school-math/3101c7d5072418e28b9008a6636bde82a006892c/grade_school_math/data/train.jsonl
      test: https://raw.githubusercontent.com/openai/grade-school-math/3101c7d5072418e28b9008a6636bde82a006892c/grade_school_math/data/test.jsonl
  socratic:
    files:
      train: https://raw.githubusercontent.com/openai/grade-school-math/master/grade_school_math/data/train_socratic.jsonl
      test: https://raw.githubusercontent.com/openai/grade-school-math/3101c7d5072418e28b9008a6636bde82a006892c/grade_school_math/data/test_socratic.jsonl
