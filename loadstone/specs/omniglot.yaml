name: omniglot
version: 1.0.0
description: >
  Handwritten characters of 50 alphabets, each drawn by 20 people, as black and white images of 105 by 105 pixels.
  small1 and small2 are subsets of train.
homepage: https://github.com/brendenlake/omniglot
license: MIT
citation: |
  @article{lake2015human,
    author = {Brenden M. Lake and Ruslan Salakhutdinov and Joshua B. Tenenbaum},
    title = {Human-level concept learning through probabilistic program induction},
    journal = {Science}, year = {2015}}
builder: imagefolder
options: {drop_metadata: true}
files:
  train: https://github.com/brendenlake/omniglot/raw/master/python/images_background.zip
  test: https://github.com/brendenlake/omniglot/raw/master/python/images_evaluation.zip
  small1: https://raw.githubusercontent.com/brendenlake/omniglot/057f034baf2ecb8530bc5710e5a23584d2a519cc/python/images_background_small1.zip
  small2: https://raw.githubusercontent.com/brendenlake/omniglot/057f034baf2ecb8530bc5710e5a23584d2a519cc/python/images_background_small2.zip
columns:
  captures: '(?P<alphabet>[^/]+)/character0*(?P<character>\d+)/0*(?P<character_id>\d+)_0*(?P<drawer>\d+)\.png$'
features: {image: image, alphabet: string, character: int32, character_id: int32, drawer: int32}
