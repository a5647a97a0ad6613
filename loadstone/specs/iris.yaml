name: iris
version: 1.0.0
description: Four measurements, in centimetres, of iris flowers of three species.
homepage: https://archive.ics.uci.edu/dataset/53/iris
license: CC-BY-4.0
status: UCI reorganised its site in 2023. This is the older path, which is still widely used.
citation: |
  @article{fisher1936use,
    author = {R. A. Fisher},
    title = {The Use of Multiple Measurements in Taxonomic Problems},
    journal = {Annals of Eugenics}, year = {1936}}
builder: csv
options: {header: false}
files:
  train: https://archive.ics.uci.edu/ml/machine-learning-databases/iris/iris.data
features:
  sepal_length: float32
  sepal_width: float32
  petal_length: float32
  petal_width: float32
  species: {label: [Iris-setosa, Iris-versicolor, Iris-virginica]}
