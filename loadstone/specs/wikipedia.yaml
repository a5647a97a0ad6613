name: wikipedia
version: 1.0.0
description: >
  The articles of Wikipedia as plain text, in any language and from any dump that Wikimedia has on offer.
homepage: https://dumps.wikimedia.org
license: CC-BY-SA-4.0 and GFDL (CC-BY-SA-3.0 for dumps before mid-2023)
status: Wikimedia keeps each dump for a few months. An older date loads only from the cache or a mirror.
citation: |
  @online{wikidump, author = {Wikimedia Foundation}, title = {Wikimedia Downloads}, url = {https://dumps.wikimedia.org}}
config_name: ["${date}.${language}", "${language}"]
builder: mediawiki
options:
  url_prefix: https://${language}.wikipedia.org/wiki/
files:
  train: https://dumps.wikimedia.org/
features: {id: string, url: string, title: string, text: string}
params:
  date: {type: date, default: latest}
  language:
    type: language
    choices:
      [en, aa, ab, ace, ady, af, ak, als, alt, am, ami, an, ang, anp, ar, arc, ary, arz, as, ast, atj, av, avk, awa,
       ay, az, azb, ba, ban, bar, bat-smg, bcl, be, be-x-old, bg, bh, bi, bjn, blk, bm, bn, bo, bpy, br, bs, bug, bxr,
       ca, cbk-zam, cdo, ce, ceb, ch, cho, chr, chy, ckb, co, cr, crh, cs, csb, cu, cv, cy, da, dag, de, din, diq,
       dsb, dty, dv, dz, ee, el, eml, eo, es, et, eu, ext, fa, fat, ff, fi, fiu-vro, fj, fo, fr, frp, frr, fur, fy,
       ga, gag, gan, gcr, gd, gl, glk, gn, gom, gor, got, gpe, gu, guc, gur, guw, gv, ha, hak, haw, he, hi, hif, ho,
       hr, hsb, ht, hu, hy, hyw, ia, id, ie, ig, ii, ik, ilo, inh, io, is, it, iu, ja, jam, jbo, jv, ka, kaa, kab,
       kbd, kbp, kcg, kg, ki, kj, kk, kl, km, kn, ko, koi, krc, ks, ksh, ku, kv, kw, ky, la, lad, lb, lbe, lez, lfn,
       lg, li, lij, lld, lmo, ln, lo, lrc, lt, ltg, lv, mad, mai, map-bms, mdf, mg, mh, mhr, mi, min, mk, ml, mn, mni,
       mnw, mr, mrj, ms, mt, mus, mwl, my, myv, mzn, na, nah, nap, nds, nds-nl, ne, new, ng, nia, nl, nn, no, nov,
       nqo, nrm, nso, nv, ny, oc, olo, om, or, os, pa, pag, pam, pap, pcd, pcm, pdc, pfl, pi, pih, pl, pms, pnb, pnt,
       ps, pt, pwn, qu, rm, rmy, rn, ro, roa-rup, roa-tara, ru, rue, rw, sa, sah, sat, sc, scn, sco, sd, se, sg, sh,
       shi, shn, si, simple, sk, skr, sl, sm, smn, sn, so, sq, sr, srn, ss, st, stq, su, sv, sw, szl, szy, ta, tay,
       tcy, te, tet, tg, th, ti, tk, tl, tly, tn, to, tpi, tr, trv, ts, tt, tum, tw, ty, tyv, udm, ug, uk, ur, uz, ve,
       vec, vep, vi, vls, vo, wa, war, wo, wuu, xal, xh, xmf, yi, yo, za, zea, zh, zh-classical, zh-min-nan, zh-yue,
       zu]
