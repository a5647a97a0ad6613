name: wikiann
version: 1.1.0
description: >
  Wikipedia sentences in 176 languages, tagged automatically with persons, organisations and locations (IOB2). `spans`
  spells out each entity.
homepage: https://github.com/afshinrahimi/mmner
license: Not stated; the text is from Wikipedia
status: >
  The publisher's link has been dead since July 2021. The URL is a copy in a Hugging Face bucket, which may no longer
  answer.
citation: |
  @inproceedings{rahimi2019massively,
    author = {Afshin Rahimi and Yuan Li and Trevor Cohn},
    title = {Massively Multilingual Transfer for {NER}},
    booktitle = {Proceedings of ACL}, year = {2019}}
builder: ./wikiann.py
options: {column_names: [tokens, ner_tags], delimiter: "\t", default_tag: O}
files:
  train:
    url: https://s3.amazonaws.com/datasets.huggingface.co/wikiann/1.1.0/panx_dataset.zip
    member: ${language}.tar.gz!/train
  validation:
    url: https://s3.amazonaws.com/datasets.huggingface.co/wikiann/1.1.0/panx_dataset.zip
    member: ${language}.tar.gz!/dev
  test:
    url: https://s3.amazonaws.com/datasets.huggingface.co/wikiann/1.1.0/panx_dataset.zip
    member: ${language}.tar.gz!/test
features:
  tokens: {list: string}
  ner_tags: {list: {label: [O, B-PER, I-PER, B-ORG, I-ORG, B-LOC, I-LOC]}}
  langs: {list: string}
  spans: {list: string}
params:
  language:
    choices:
      [ace, af, als, am, an, ang, ar, arc, arz, as, ast, ay, az, ba, bar, bat-smg, be, be-x-old, bg, bh, bn, bo, br,
       bs, ca, cbk-zam, cdo, ce, ceb, ckb, co, crh, cs, csb, cv, cy, da, de, diq, dv, el, eml, en, eo, es, et, eu,
       ext, fa, fi, fiu-vro, fo, fr, frr, fur, fy, ga, gan, gd, gl, gn, gu, hak, he, hi, hr, hsb, hu, hy, ia, id, ig,
       ilo, io, is, it, ja, jbo, jv, ka, kk, km, kn, ko, ksh, ku, ky, la, lb, li, lij, lmo, ln, lt, lv, map-bms, mg,
       mhr, mi, min, mk, ml, mn, mr, ms, mt, mwl, my, mzn, nap, nds, ne, nl, nn, no, nov, oc, or, os, pa, pdc, pl,
       pms, pnb, ps, pt, qu, rm, ro, ru, rw, sa, sah, scn, sco, sd, sh, si, simple, sk, sl, so, sq, sr, su, sv, sw,
       szl, ta, te, tg, th, tk, tl, tr, tt, ug, uk, ur, uz, vec, vep, vi, vls, vo, wa, war, wuu, xmf, yi, yo, zea, zh,
       zh-classical, zh-min-nan, zh-yue]
