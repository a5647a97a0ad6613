name: fake_news_english
version: 1.1.0
description: >
  The addresses of English political articles, each labelled as fake news or satire, with that of a rebuttal where
  there is one. Needs the xlsx extra.
homepage: https://github.com/jgolbeck/fakenews
citation: |
  @inproceedings{golbeck2018fake,
    author = {Jennifer Golbeck and others},
    title = {Fake News vs Satire: A Dataset and Analysis},
    booktitle = {Proceedings of the 10th ACM Conference on Web Science}, year = {2018}}
builder: xlsx
options:
  header: 0
  # The fifth column repeats the third's heading.
  column_names: [article_number, url_of_article, fake_or_satire, url_of_rebutting_article, repeated]
  usecols: [0, 1, 2, 3]
files:
  train:
    url: https://raw.githubusercontent.com/jgolbeck/fakenews/9aff3073a1d70be1ff7af31bc391b39af7dacfd0/FakeNewsData.zip
    member: FakeNewsData/Fake News Stories.xlsx
features:
  article_number: int32
  url_of_article: string
  fake_or_satire: {label: [Satire, Fake]}
  url_of_rebutting_article: string
