name: openai_humaneval
version: 1.0.0
description: >
  164 Python programming problems, each with a prompt, a reference solution and unit tests.
homepage: https://github.com/openai/human-eval
license: MIT
citation: |
  @article{chen2021codex,
    author = {Mark Chen and Jerry Tworek and Heewoo Jun and others},
    title = {Evaluating Large Language Models Trained on Code},
    journal = {arXiv:2107.03374},
    year = {2021}}
builder: json
files:
  test: https://raw.githubusercontent.com/openai/human-eval/6d43fb980f9fee3c892a914eda09951f772ad10d/data/HumanEval.jsonl.gz
features:
  task_id: string
  prompt: string
  canonical_solution: string
  test: string
  entry_point: string
