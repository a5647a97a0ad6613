name: imdb
version: 1.0.0
description: >
  English film reviews labelled as negative or positive, in the archive's order, which groups them by label. The
  unsupervised reviews have the label -1.
homepage: https://ai.stanford.edu/~amaas/data/sentiment/
citation: |
  @inproceedings{maas2011learning,
    author = {Andrew L. Maas and Raymond E. Daly and Peter T. Pham and others},
    title = {Learning Word Vectors for Sentiment Analysis},
    booktitle = {Proceedings of ACL}, year = {2011}}
config_name: [default, plain_text]
builder: text
options: {sample_by: document}
files:
  train:
    url: http://ai.stanford.edu/~amaas/data/sentiment/aclImdb_v1.tar.gz
    member: aclImdb/train/???/*.txt
    columns: {captures: "/(?P<label>neg|pos)/"}
  test:
    url: http://ai.stanford.edu/~amaas/data/sentiment/aclImdb_v1.tar.gz
    member: aclImdb/test/???/*.txt
    columns: {captures: "/(?P<label>neg|pos)/"}
  unsupervised:
    url: http://ai.stanford.edu/~amaas/data/sentiment/aclImdb_v1.tar.gz
    member: aclImdb/train/unsup/*.txt
    columns: {constants: {label: -1}}
features:
  text: string
  label: {label: [neg, pos]}
expected:
  - {finding: empty, split: unsupervised, column: label, reason: These reviews have no label.}
