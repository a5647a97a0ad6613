name: opus100
version: 1.0.0
description: >
  Sentences sampled from OPUS that pair English with each of 99 languages, and test sets for 15 zero-shot pairs.
homepage: https://opus.nlpl.eu/opus-100.php
license: Not stated; drawn from corpora under assorted terms
citation: |
  @inproceedings{zhang2020opus100,
    author = {Biao Zhang and Philip Williams and Ivan Titov and Rico Sennrich},
    title = {Improving Massively Multilingual Neural Machine Translation and Zero-Shot Translation},
    booktitle = {Proceedings of ACL}, year = {2020}}
config_name: ${pair}
builder: parallel_text
options:
  languages: ["${pair.first}", "${pair.second}"]
files:
  train:
    url: https://object.pouta.csc.fi/OPUS-100/v1.0/opus-100-corpus-${pair}-v1.0.tar.gz
    member:
      - opus-100-corpus/v1.0/supervised/${pair}/opus.${pair}-train.${pair.first}
      - opus-100-corpus/v1.0/supervised/${pair}/opus.${pair}-train.${pair.second}
  validation:
    url: https://object.pouta.csc.fi/OPUS-100/v1.0/opus-100-corpus-${pair}-v1.0.tar.gz
    member:
      - opus-100-corpus/v1.0/supervised/${pair}/opus.${pair}-dev.${pair.first}
      - opus-100-corpus/v1.0/supervised/${pair}/opus.${pair}-dev.${pair.second}
  test:
    url: https://object.pouta.csc.fi/OPUS-100/v1.0/opus-100-corpus-${pair}-v1.0.tar.gz
    member:
      - opus-100-corpus/v1.0/supervised/${pair}/opus.${pair}-test.${pair.first}
      - opus-100-corpus/v1.0/supervised/${pair}/opus.${pair}-test.${pair.second}
features:
  translation:
    translation: ["${pair.first}", "${pair.second}"]
configs:
  supervised:
    params:
      pair:
        type: language_pair
        choices:
          [[af, en], [am, en], [ar, en], [as, en], [az, en], [be, en], [bg, en], [bn, en], [br, en], [bs, en],
           [ca, en], [cs, en], [cy, en], [da, en], [de, en], [el, en], [en, eo], [en, es], [en, et], [en, eu],
           [en, fa], [en, fi], [en, fr], [en, fy], [en, ga], [en, gd], [en, gl], [en, gu], [en, ha], [en, he],
           [en, hi], [en, hr], [en, hu], [en, id], [en, ig], [en, is], [en, it], [en, ja], [en, ka], [en, kk],
           [en, km], [en, kn], [en, ko], [en, ku], [en, ky], [en, li], [en, lt], [en, lv], [en, mg], [en, mk],
           [en, ml], [en, mr], [en, ms], [en, mt], [en, my], [en, nb], [en, ne], [en, nl], [en, nn], [en, no],
           [en, oc], [en, or], [en, pa], [en, pl], [en, ps], [en, pt], [en, ro], [en, ru], [en, rw], [en, se],
           [en, sh], [en, si], [en, sk], [en, sl], [en, sq], [en, sr], [en, sv], [en, ta], [en, te], [en, tg],
           [en, th], [en, tk], [en, tr], [en, tt], [en, ug], [en, uk], [en, ur], [en, uz], [en, vi], [en, wa],
           [en, xh], [en, yi], [en, zh], [en, zu]]
  train_only:
    splits: {train: train}
    params:
      pair:
        type: language_pair
        choices:
          [[an, en], [dz, en], [en, hy], [en, mn], [en, yo]]
  zero_shot:
    files:
      test:
        url: https://object.pouta.csc.fi/OPUS-100/v1.0/opus-100-corpus-zeroshot-v1.0.tar.gz
        member:
          - opus-100-corpus/v1.0/zero-shot/${pair}/opus.${pair}-test.${pair.first}
          - opus-100-corpus/v1.0/zero-shot/${pair}/opus.${pair}-test.${pair.second}
    params:
      pair:
        type: language_pair
        choices:
          [[ar, de], [ar, fr], [ar, nl], [ar, ru], [ar, zh], [de, fr], [de, nl], [de, ru], [de, zh], [fr, nl],
           [fr, ru], [fr, zh], [nl, ru], [nl, zh], [ru, zh]]
