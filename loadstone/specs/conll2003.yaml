name: conll2003
version: 1.0.0
description: English Reuters sentences with part-of-speech, chunk and named-entity tags (IOB2).
homepage: https://www.clips.uantwerpen.be/conll2003/ner/
license: Not open; the Reuters text needs an agreement with NIST
status: The URL is an unofficial third party's copy. The organisers distribute only the annotations.
citation: |
  @inproceedings{sang2003conll,
    author = {Erik F. Tjong Kim Sang and Fien De Meulder},
    title = {Introduction to the {CoNLL}-2003 Shared Task: Language-Independent Named Entity Recognition},
    booktitle = {Proceedings of CoNLL}, year = {2003}}
config_name: [default, conll2003]
builder: conll
files:
  train: {url: "https://data.deepai.org/conll2003.zip", member: train.txt}
  validation: {url: "https://data.deepai.org/conll2003.zip", member: valid.txt}
  test: {url: "https://data.deepai.org/conll2003.zip", member: test.txt}
columns: {row_number: id}
features:
  id: string
  tokens: {list: string}
  pos_tags:
    list:
      label:
        ["\"", "''", "#", "$", "(", ")", ",", ., ":", "``", CC, CD, DT, EX, FW, IN, JJ, JJR, JJS, LS, MD, NN, NNP,
         NNPS, NNS, "NN|SYM", PDT, POS, PRP, PRP$, RB, RBR, RBS, RP, SYM, TO, UH, VB, VBD, VBG, VBN, VBP, VBZ, WDT,
         WP, WP$, WRB]
  chunk_tags:
    list:
      label:
        [O, B-ADJP, I-ADJP, B-ADVP, I-ADVP, B-CONJP, I-CONJP, B-INTJ, I-INTJ, B-LST, I-LST, B-NP, I-NP, B-PP, I-PP,
         B-PRT, I-PRT, B-SBAR, I-SBAR, B-UCP, I-UCP, B-VP, I-VP]
  ner_tags:
    list:
      label:
        [O, B-PER, I-PER, B-ORG, I-ORG, B-LOC, I-LOC, B-MISC, I-MISC]
