name: oscar
version: 1.0.0
description: >
  Deduplicated web documents from Common Crawl in 166 languages: OSCAR 2019. Large languages are best streamed.
homepage: https://oscar-project.org
license: CC0-1.0 for the packaging; the text belongs to its authors
status: The files lie in a Hugging Face bucket, which may no longer answer. Later releases are gated.
citation: |
  @inproceedings{ortizsuarez2019oscar,
    author = {Pedro Javier Ortiz Suárez and Benoît Sagot and Laurent Romary},
    title = {Asynchronous Pipelines for Processing Huge Corpora on Medium to Low Resource Infrastructures},
    booktitle = {Proceedings of CMLC-7}, year = {2019}}
config_name: ["unshuffled_deduplicated_${language}", "${language}"]
builder: ./oscar.py
files:
  train: https://s3.amazonaws.com/datasets.huggingface.co/oscar/1.0/unshuffled/deduplicated/${language}/${language}_${language.shards}.txt.gz
columns: {row_number: id}
features:
  id: int64
  text: string
absent:
  unshuffled_original_*: Loadstone has only the deduplicated corpus, whose checksums it knows.
params:
  language:
    choices:
      [af, als, am, an, ar, arz, as, ast, av, az, azb, ba, bar, bcl, be, bg, bh, bn, bo, bpy, br, bs, bxr, ca, cbk,
       ce, ceb, ckb, cs, cv, cy, da, de, diq, dsb, dv, el, eml, en, eo, es, et, eu, fa, fi, fr, frr, fy, ga, gd, gl,
       gn, gom, gu, he, hi, hr, hsb, ht, hu, hy, ia, id, ie, ilo, io, is, it, ja, jbo, jv, ka, kk, km, kn, ko, krc,
       ku, kv, kw, ky, la, lb, lez, li, lmo, lo, lrc, lt, lv, mai, mg, mhr, min, mk, ml, mn, mr, mrj, ms, mt, mwl, my,
       myv, mzn, nah, nap, nds, ne, new, nl, nn, no, oc, or, os, pa, pam, pl, pms, pnb, ps, pt, qu, rm, ro, ru, sa,
       sah, scn, sd, sh, si, sk, sl, so, sq, sr, su, sv, sw, ta, te, tg, th, tk, tl, tr, tt, tyv, ug, uk, ur, uz, vec,
       vi, vo, wa, war, wuu, xal, xmf, yi, yo, yue, zh]
    tables:
      shards:
        {"*": dedup, ar: "part_{1..18}", bg: "part_{1..8}", bn: "part_{1..4}", ca: "part_{1..3}", cs: "part_{1..14}",
         da: "part_{1..6}", de: "part_{1..81}", el: "part_{1..15}", en: "part_{1..670}", es: "part_{1..83}",
         et: "part_{1..2}", fa: "part_{1..21}", fi: "part_{1..8}", fr: "part_{1..77}", he: "part_{1..6}",
         hi: "part_{1..5}", hu: "part_{1..10}", id: "part_{1..9}", it: "part_{1..39}", ja: "part_{1..59}",
         ka: "part_{1..2}", ko: "part_{1..7}", lt: "part_{1..3}", ml: "part_{1..2}", nl: "part_{1..22}",
         no: "part_{1..3}", pl: "part_{1..26}", pt: "part_{1..36}", ro: "part_{1..6}", ru: "part_{1..316}",
         sk: "part_{1..3}", sr: "part_{1..2}", sv: "part_{1..14}", ta: "part_{1..3}", th: "part_{1..9}",
         tr: "part_{1..15}", uk: "part_{1..16}", vi: "part_{1..18}", zh: "part_{1..139}"}
