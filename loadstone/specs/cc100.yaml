name: cc100
version: 1.0.0
description: >
  Web text from Common Crawl in over 100 languages: a row for each line, with its line break. An empty line separates
  documents. _rom marks romanised text, and my_zaw is Burmese in Zawgyi encoding. Large languages are best streamed.
homepage: https://data.statmt.org/cc-100/
license: The preparers claim no rights; the Common Crawl terms of use apply
status: Only am, ka and sr have a public checksum. Other languages are pinned on first use.
citation: |
  @inproceedings{conneau2020xlmr,
    author = {Alexis Conneau and Kartikay Khandelwal and Naman Goyal and others},
    title = {Unsupervised Cross-lingual Representation Learning at Scale},
    booktitle = {Proceedings of ACL}, year = {2020}}
builder: text
options: {keep_linebreaks: true}
files:
  train: https://data.statmt.org/cc-100/${lang}.txt.xz
columns: {row_number: id}
features:
  id: string
  text: string
params:
  lang:
    choices:
      [af, am, ar, as, az, be, bg, bn, bn_rom, br, bs, ca, cs, cy, da, de, el, en, eo, es, et, eu, fa, ff, fi, fr, fy,
       ga, gd, gl, gn, gu, ha, he, hi, hi_rom, hr, ht, hu, hy, id, ig, is, it, ja, jv, ka, kk, km, kn, ko, ku, ky, la,
       lg, li, ln, lo, lt, lv, mg, mk, ml, mn, mr, ms, my, my_zaw, ne, nl, no, ns, om, or, pa, pl, ps, pt, qu, rm, ro,
       ru, sa, sc, sd, si, sk, sl, so, sq, sr, ss, su, sv, sw, ta, ta_rom, te, te_rom, th, tl, tn, tr, ug, uk, ur,
       ur_rom, uz, vi, wo, xh, yi, yo, zh-Hans, zh-Hant, zu]
