name: news_commentary
version: 11.0.0
description: >
  Sentences from political and economic commentary, aligned in pairs among 12 languages: release 11 from OPUS.
homepage: https://opus.nlpl.eu/News-Commentary.php
citation: |
  @inproceedings{tiedemann2012opus,
    author = {Jörg Tiedemann},
    title = {Parallel Data, Tools and Interfaces in {OPUS}},
    booktitle = {Proceedings of LREC}, year = {2012}}
builder: parallel_text
options:
  languages: ["${pair.first}", "${pair.second}"]
  strip: true
files:
  train:
    url: https://object.pouta.csc.fi/OPUS-News-Commentary/v11/moses/${pair}.txt.zip
    member: ["News-Commentary.${pair}.${pair.first}", "News-Commentary.${pair}.${pair.second}"]
columns: {row_number: id}
features:
  id: string
  translation:
    translation: ["${pair.first}", "${pair.second}"]
params:
  pair:
    type: language_pair
    choices:
      [[ar, cs], [ar, de], [ar, en], [ar, es], [ar, fr], [ar, it], [ar, ja], [ar, nl], [ar, pt], [ar, ru], [ar, zh],
       [cs, de], [cs, en], [cs, es], [cs, fr], [cs, it], [cs, ja], [cs, nl], [cs, pt], [cs, ru], [cs, zh], [de, en],
       [de, es], [de, fr], [de, it], [de, ja], [de, nl], [de, pt], [de, ru], [de, zh], [en, es], [en, fr], [en, it],
       [en, ja], [en, nl], [en, pt], [en, ru], [en, zh], [es, fr], [es, it], [es, ja], [es, nl], [es, pt], [es, ru],
       [es, zh], [fr, it], [fr, ja], [fr, nl], [fr, pt], [fr, ru], [fr, zh], [it, nl], [it, pt], [it, ru], [it, zh],
       [ja, ru], [ja, zh], [nl, pt], [nl, ru], [nl, zh], [pt, ru], [pt, zh], [ru, zh]]
