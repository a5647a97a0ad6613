name: wnut_17
version: 1.0.0
description: English social-media sentences tagged with six kinds of rare and emerging named entity (IOB2).
homepage: https://github.com/leondz/emerging_entities_17
license: CC-BY-4.0
citation: |
  @inproceedings{derczynski2017wnut,
    author = {Leon Derczynski and Eric Nichols and Marieke van Erp and Nut Limsopatham},
    title = {Results of the {WNUT2017} Shared Task on Novel and Emerging Entity Recognition},
    booktitle = {Proceedings of the 3rd Workshop on Noisy User-generated Text}, year = {2017}}
config_name: [default, wnut_17]
builder: conll
files:
  train: https://raw.githubusercontent.com/leondz/emerging_entities_17/e52a2d2a71ac1a051ca2d532eef28653c5c02603/wnut17train.conll
  validation: https://raw.githubusercontent.com/leondz/emerging_entities_17/e52a2d2a71ac1a051ca2d532eef28653c5c02603/emerging.dev.conll
  test: https://raw.githubusercontent.com/leondz/emerging_entities_17/e52a2d2a71ac1a051ca2d532eef28653c5c02603/emerging.test.annotated
columns: {row_number: id}
features:
  id: string
  tokens: {list: string}
  ner_tags:
    list:
      label:
        [O, B-corporation, I-corporation, B-creative-work, I-creative-work, B-group, I-group, B-location, I-location,
         B-person, I-person, B-product, I-product]
