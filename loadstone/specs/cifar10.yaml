name: cifar10
version: 1.0.0
description: Colour photographs of 32 by 32 pixels in ten classes, read from the binary edition, which holds no pickles.
homepage: https://www.cs.toronto.edu/~kriz/cifar.html
status: The files have probably moved to cave.cs.toronto.edu. Both addresses are tried.
citation: |
  @techreport{krizhevsky2009learning,
    author = {Alex Krizhevsky}, title = {Learning Multiple Layers of Features from Tiny Images},
    institution = {University of Toronto}, year = {2009}}
config_name: [default, plain_text]
builder: fixed_records
options:
  fields:
    - {name: label, dtype: uint8}
    - {name: img, dtype: uint8, shape: [3, 32, 32], channels_first: true}
files:
  train:
    url: https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz
    mirrors: [https://cave.cs.toronto.edu/kriz/cifar-10-binary.tar.gz]
    member: [cifar-10-batches-bin/data_batch_1.bin, cifar-10-batches-bin/data_batch_2.bin,
             cifar-10-batches-bin/data_batch_3.bin, cifar-10-batches-bin/data_batch_4.bin,
             cifar-10-batches-bin/data_batch_5.bin]
  test:
    url: https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz
    mirrors: [https://cave.cs.toronto.edu/kriz/cifar-10-binary.tar.gz]
    member: cifar-10-batches-bin/test_batch.bin
features:
  img: image
  label: {label: [airplane, automobile, bird, cat, deer, dog, frog, horse, ship, truck]}
