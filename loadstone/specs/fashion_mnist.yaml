name: fashion_mnist
version: 1.0.0
description: Zalando's articles of clothing in ten classes, as greyscale images of 28 by 28 pixels.
homepage: https://github.com/zalandoresearch/fashion-mnist
license: MIT
citation: |
  @article{xiao2017fashion,
    author = {Han Xiao and Kashif Rasul and Roland Vollgraf},
    title = {Fashion-MNIST: a Novel Image Dataset for Benchmarking Machine Learning Algorithms},
    journal = {arXiv:1708.07747}, year = {2017}}
config_name: [default, fashion_mnist]
builder: idx
files:
  train:
    - https://github.com/zalandoresearch/fashion-mnist/raw/master/data/fashion/train-images-idx3-ubyte.gz
    - https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/b2617bb6d3ffa2e429640350f613e3291e10b141/data/fashion/train-labels-idx1-ubyte.gz
  test:
    - https://github.com/zalandoresearch/fashion-mnist/raw/master/data/fashion/t10k-images-idx3-ubyte.gz
    - https://raw.githubusercontent.com/zalandoresearch/fashion-mnist/b2617bb6d3ffa2e429640350f613e3291e10b141/data/fashion/t10k-labels-idx1-ubyte.gz
features:
  image: image
  label:
    label: [T - shirt / top, Trouser, Pullover, Dress, Coat, Sandal, Shirt, Sneaker, Bag, Ankle boot]
