name: universal_dependencies
version: 2.7.0
description: >
  Seven treebanks of Universal Dependencies 2.7. The lists hold a sentence's words, without multiword tokens and empty
  nodes, so that `head` counts into them from 1.
homepage: https://universaldependencies.org
license: By treebank; see its repository
citation: |
  @inproceedings{nivre2020universal,
    author = {Joakim Nivre and Marie-Catherine de Marneffe and Filip Ginter and others},
    title = {Universal Dependencies v2: An Evergrowing Multilingual Treebank Collection},
    booktitle = {Proceedings of LREC}, year = {2020}}
builder: conllu
features:
  idx: string
  text: string
  tokens: {list: string}
  lemmas: {list: string}
  upos:
    list:
      label:
        [NOUN, PUNCT, ADP, NUM, SYM, SCONJ, ADJ, PART, DET, CCONJ, PROPN, PRON, X, _, ADV, INTJ, VERB, AUX]
  xpos: {list: string}
  feats: {list: string}
  head: {list: string}
  deprel: {list: string}
  deps: {list: string}
  misc: {list: string}
configs:
  wo_wtb:
    license: CC-BY-SA-4.0
    files:
      train: https://raw.githubusercontent.com/UniversalDependencies/UD_Wolof-WTB/466e699c8478775630eba4abf81db2c0d6fa5c58/wo_wtb-ud-train.conllu
      validation: https://raw.githubusercontent.com/UniversalDependencies/UD_Wolof-WTB/466e699c8478775630eba4abf81db2c0d6fa5c58/wo_wtb-ud-dev.conllu
      test: https://raw.githubusercontent.com/UniversalDependencies/UD_Wolof-WTB/466e699c8478775630eba4abf81db2c0d6fa5c58/wo_wtb-ud-test.conllu
  en_pud:
    license: CC-BY-SA-3.0
    files:
      test: https://raw.githubusercontent.com/UniversalDependencies/UD_English-PUD/7053a1a6db2bd025a0d802abe22576df189cd465/en_pud-ud-test.conllu
  en_ewt:
    license: CC-BY-SA-4.0
    files:
      train: https://raw.githubusercontent.com/UniversalDependencies/UD_English-EWT/r2.7/en_ewt-ud-train.conllu
      validation: https://raw.githubusercontent.com/UniversalDependencies/UD_English-EWT/458b69f3824b6490322a8e2f8fd020dd8bd74be7/en_ewt-ud-dev.conllu
      test: https://raw.githubusercontent.com/UniversalDependencies/UD_English-EWT/458b69f3824b6490322a8e2f8fd020dd8bd74be7/en_ewt-ud-test.conllu
  gsd:
    params:
      language:
        choices: [de, es, fr, zh]
        tables:
          name: {de: German, es: Spanish, fr: French, zh: Chinese}
    config_name: ${language}_gsd
    files:
      train: https://raw.githubusercontent.com/UniversalDependencies/UD_${language.name}-GSD/r2.7/${language}_gsd-ud-train.conllu
      validation: https://raw.githubusercontent.com/UniversalDependencies/UD_${language.name}-GSD/r2.7/${language}_gsd-ud-dev.conllu
      test: https://raw.githubusercontent.com/UniversalDependencies/UD_${language.name}-GSD/r2.7/${language}_gsd-ud-test.conllu
