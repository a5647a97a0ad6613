name: oracle_mnist
version: 1.0.0
description: Ten ancient Chinese characters from oracle bones, known by number, as greyscale images of 28 by 28 pixels.
homepage: https://github.com/wm-bupt/oracle-mnist
license: Apache-2.0
citation: |
  @article{wang2022oracle,
    author = {Mei Wang and Weihong Deng},
    title = {Oracle-MNIST: a Realistic Image Dataset for Benchmarking Machine Learning Algorithms},
    journal = {arXiv:2205.09442}, year = {2022}}
builder: idx
files:
  train:
    - https://raw.githubusercontent.com/wm-bupt/oracle-mnist/b6cb263f84d39a8bbb94c5b806d846b600068924/data/oracle/train-images-idx3-ubyte.gz
    - https://raw.githubusercontent.com/wm-bupt/oracle-mnist/b6cb263f84d39a8bbb94c5b806d846b600068924/data/oracle/train-labels-idx1-ubyte.gz
  test:
    - https://raw.githubusercontent.com/wm-bupt/oracle-mnist/b6cb263f84d39a8bbb94c5b806d846b600068924/data/oracle/t10k-images-idx3-ubyte.gz
    - https://raw.githubusercontent.com/wm-bupt/oracle-mnist/b6cb263f84d39a8bbb94c5b806d846b600068924/data/oracle/t10k-labels-idx1-ubyte.gz
features:
  image: image
  label: {label: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]}
