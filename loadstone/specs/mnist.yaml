name: mnist
version: 1.0.0
description: Handwritten digits, as greyscale images of 28 by 28 pixels.
homepage: http://yann.lecun.com/exdb/mnist/
license: Unclear; given as MIT and as CC-BY-SA-3.0
citation: |
  @article{lecun1998gradient,
    author = {Yann LeCun and L{\'e}on Bottou and Yoshua Bengio and Patrick Haffner},
    title = {Gradient-Based Learning Applied to Document Recognition},
    journal = {Proceedings of the IEEE}, year = {1998}}
config_name: [default, mnist]
builder: idx
files:
  train:
    - https://storage.googleapis.com/cvdf-datasets/mnist/train-images-idx3-ubyte.gz
    - https://storage.googleapis.com/cvdf-datasets/mnist/train-labels-idx1-ubyte.gz
  test:
    - https://storage.googleapis.com/cvdf-datasets/mnist/t10k-images-idx3-ubyte.gz
    - https://storage.googleapis.com/cvdf-datasets/mnist/t10k-labels-idx1-ubyte.gz
features:
  image: image
  label: {label: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]}
