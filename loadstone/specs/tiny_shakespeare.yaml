name: tiny_shakespeare
version: 1.0.0
description: >
  About a million characters of Shakespeare's plays. By default each split is one row: the first 90% of the text, the
  next 5% and the last 5%. The lines config has a row for each line.
homepage: https://github.com/karpathy/char-rnn
license: Public domain; the repository is MIT
features:
  text: string
configs:
  default:
    builder: ./tiny_shakespeare.py
    files:
      train:
        url: https://raw.githubusercontent.com/karpathy/char-rnn/6f9487a6fe5b420b7ca9afb0d7c078e37c1d1b4e/data/tinyshakespeare/input.txt
        options: {start: 0, stop: 1003854}
      validation:
        url: https://raw.githubusercontent.com/karpathy/char-rnn/6f9487a6fe5b420b7ca9afb0d7c078e37c1d1b4e/data/tinyshakespeare/input.txt
        options: {start: 1003854, stop: 1059624}
      test:
        url: https://raw.githubusercontent.com/karpathy/char-rnn/6f9487a6fe5b420b7ca9afb0d7c078e37c1d1b4e/data/tinyshakespeare/input.txt
        options: {start: 1059624, stop: 1115394}
  lines:
    builder: text
    files:
      train: https://raw.githubusercontent.com/karpathy/char-rnn/6f9487a6fe5b420b7ca9afb0d7c078e37c1d1b4e/data/tinyshakespeare/input.txt
expected:
  - {finding: duplicates, config: lines, rows: 14278, reason: Blank lines and the speakers' names recur.}
