name: wikitext
version: 1.0.0
description: >
  Good and featured English Wikipedia articles for language modelling: a row for each line, with its line break, and
  an empty text for a blank line. Outside the raw configs, rare words are `<unk>`.
homepage: https://wikitext.smerity.com
license: CC-BY-SA
status: >
  Moved to the first author's site, after the original bucket closed in early 2024. The checksums were recorded at the
  old address.
citation: |
  @article{merity2016pointer,
    author = {Stephen Merity and Caiming Xiong and James Bradbury and Richard Socher},
    title = {Pointer Sentinel Mixture Models},
    journal = {arXiv:1609.07843}, year = {2016}}
params:
  variant:
    choices: [103, 2, 103-raw, 2-raw]
    tables:
      extension: {103-raw: raw, 2-raw: raw, "*": tokens}
config_name: wikitext-${variant}-v1
builder: ./wikitext.py
options: {keep_linebreaks: true}
files:
  train:
    url: https://wikitext.smerity.com/wikitext-${variant}-v1.zip
    member: wikitext-${variant}/wiki.train.${variant.extension}
  validation:
    url: https://wikitext.smerity.com/wikitext-${variant}-v1.zip
    member: wikitext-${variant}/wiki.valid.${variant.extension}
  test:
    url: https://wikitext.smerity.com/wikitext-${variant}-v1.zip
    member: wikitext-${variant}/wiki.test.${variant.extension}
features:
  text: string
