name: ag_news
version: 1.0.0
description: English news headlines with their first lines, each labelled with one of four topics.
homepage: http://groups.di.unipi.it/~gulli/AG_corpus_of_news_articles.html
license: Not stated; offered for non-commercial research
status: The files are a third party's copy on a GitHub branch, so only their checksums pin them.
citation: |
  @inproceedings{zhang2015character,
    author = {Xiang Zhang and Junbo Zhao and Yann LeCun},
    title = {Character-level Convolutional Networks for Text Classification},
    booktitle = {Advances in Neural Information Processing Systems}, year = {2015}}
builder: csv
options: {header: false, sep: ",", column_names: [label, title, description]}
files:
  train: https://raw.githubusercontent.com/mhjabreel/CharCnn_Keras/master/data/ag_news_csv/train.csv
  test: https://raw.githubusercontent.com/mhjabreel/CharCnn_Keras/master/data/ag_news_csv/test.csv
columns:
  join: {text: [title, description]}
features:
  text: string
  label:
    label: {1: World, 2: Sports, 3: Business, 4: Sci/Tech}
