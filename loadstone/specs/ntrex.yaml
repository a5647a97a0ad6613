name: ntrex
version: 1.0.0
description: >
  NTREX-128: the 1,997 English news sentences of newstest2019 and their translations, aligned so that any two
  languages make a pair. spa-ref2 is the second Spanish reference.
homepage: https://github.com/MicrosoftTranslator/NTREX
license: CC-BY-SA-4.0
citation: |
  @inproceedings{federmann2022ntrex,
    author = {Christian Federmann and Tom Kocmi and Ying Xin},
    title = {{NTREX}-128 -- News Test References for {MT} Evaluation of 128 Languages},
    booktitle = {Proceedings of the First Workshop on Scaling Up Multilingual Evaluation},
    year = {2022}}
params:
  pair:
    type: language_pair
    languages:
      [afr, amh, arb, aze-Latn, bak, bel, bem, ben, bod, bos, bul, cat, ces, ckb-Arab, cym, dan, deu, div, dzo, ell,
       eng, eng-GB, eng-IN, eng-US, est, eus, ewe, fao, fas, fij, fil, fin, fra, fra-CA, fuc, gle, glg, guj, hau,
       heb, hin, hmn, hrv, hun, hye, ibo, ind, isl, ita, jpn, kan, kat, kaz, khm, kin, kir, kmr, kor, lao, lav, lit,
       ltz, mal, mar, mey, mkd, mlg, mlt, mon, mri, msa, mya, nde, nep, nld, nno, nob, nso, nya, orm, pan, pol, por,
       por-BR, prs, pus, ron, rus, shi, sin, slk, slv, smo, sna-Latn, snd-Arab, som, spa, spa-MX, spa-ref2, sqi,
       srp-Cyrl, srp-Latn, ssw, swa, swe, tah, tam, tat, tel, tgk-Cyrl, tha, tir, ton, tsn, tuk, tur, uig, ukr, urd,
       uzb, ven, vie, wol, xho, yor, yue, zho-CN, zho-TW, zul]
    tables:
      kind: {eng: src, spa-ref2: ref-2, "*": ref}
      code: {spa-ref2: spa}
builder: parallel_text
options:
  languages: ["${pair.first}", "${pair.second}"]
files:
  test:
    - https://raw.githubusercontent.com/MicrosoftTranslator/NTREX/8561f6a622db9edad1217683e5c83daefd8bb2bf/NTREX-128/newstest2019-${pair.first.kind}.${pair.first.code}.txt
    - https://raw.githubusercontent.com/MicrosoftTranslator/NTREX/8561f6a622db9edad1217683e5c83daefd8bb2bf/NTREX-128/newstest2019-${pair.second.kind}.${pair.second.code}.txt
features:
  translation:
    translation: ["${pair.first}", "${pair.second}"]
