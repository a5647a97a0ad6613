name: tweet_eval
version: 1.1.0
description: Seven classification tasks on English tweets.
homepage: https://github.com/cardiffnlp/tweeteval
license: By task, and mostly not stated; hate needs permission, and Twitter's terms apply
citation: |
  @inproceedings{barbieri2020tweeteval,
    author = {Francesco Barbieri and Jose Camacho-Collados and Luis Espinosa Anke and Leonardo Neves},
    title = {{TweetEval}: Unified Benchmark and Comparative Evaluation for Tweet Classification},
    booktitle = {Findings of EMNLP}, year = {2020}}
builder: parallel_text
options: {columns: [text, label], strip: true}
files:
  train:
    - https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/${config}/train_text.txt
    - https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/${config}/train_labels.txt
  validation:
    - https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/${config}/val_text.txt
    - https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/${config}/val_labels.txt
  test:
    - https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/${config}/test_text.txt
    - https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/${config}/test_labels.txt
configs:
  emoji:
    features:
      text: string
      label: {label: ["❤", "😍", "😂", "💕", "🔥", "😊", "😎", "✨", "💙", "😘", "📷", "🇺🇸", "☀", "💜", "😉", "💯", "😁", "🎄", "📸", "😜"]}
  emotion:
    features: {text: string, label: {label: [anger, joy, optimism, sadness]}}
  hate:
    features: {text: string, label: {label: [non-hate, hate]}}
  irony:
    features: {text: string, label: {label: [non_irony, irony]}}
  offensive:
    features: {text: string, label: {label: [non-offensive, offensive]}}
  sentiment:
    license: CC-BY-3.0; Twitter's terms also apply
    files:
      train:
        - https://raw.githubusercontent.com/cardiffnlp/tweeteval/main/datasets/sentiment/train_text.txt
        - https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/sentiment/train_labels.txt
      validation:
        - https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/sentiment/val_text.txt
        - https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/sentiment/val_labels.txt
      test:
        - https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/sentiment/test_text.txt
        - https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/sentiment/test_labels.txt
    features: {text: string, label: {label: [negative, neutral, positive]}}
  stance:
    params:
      target: {choices: [abortion, atheism, climate, feminist, hillary]}
    config_name: stance_${target}
    files:
      train:
        - https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/stance/${target}/train_text.txt
        - https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/stance/${target}/train_labels.txt
      validation:
        - https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/stance/${target}/val_text.txt
        - https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/stance/${target}/val_labels.txt
      test:
        - https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/stance/${target}/test_text.txt
        - https://raw.githubusercontent.com/cardiffnlp/tweeteval/4fbd22cd78421f05b1ecdb4fc5725bc7a7bd8f66/datasets/stance/${target}/test_labels.txt
    features: {text: string, label: {label: [none, against, favor]}}
