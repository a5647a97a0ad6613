name: timit_asr
version: 2.0.1
description: >
  TIMIT: sentences read by 630 speakers of eight American dialects at 16 kHz, with the samples at which each word and
  phone starts and stops. An id repeats across speakers.
homepage: https://catalog.ldc.upenn.edu/LDC93S1
license: LDC User Agreement for Non-Members; may not be redistributed
status: Must be obtained from the Linguistic Data Consortium, so it has no address and no checksum.
citation: |
  @misc{garofolo1993timit,
    author = {John S. Garofolo and Lori F. Lamel and William M. Fisher and others},
    title = {TIMIT Acoustic-Phonetic Continuous Speech Corpus}, publisher = {Linguistic Data Consortium}, year = {1993}}
config_name: clean
builder: ./timit_asr.py
files:
  train:
    url: "**/[Tt][Rr][Aa][Ii][Nn]/[Dd][Rr]?/*/*"
    manual: Obtain LDC93S1 from https://catalog.ldc.upenn.edu/LDC93S1 and unpack it. It has the folders TRAIN and TEST.
  test:
    url: "**/[Tt][Ee][Ss][Tt]/[Dd][Rr]?/*/*"
    manual: Obtain LDC93S1 from https://catalog.ldc.upenn.edu/LDC93S1 and unpack it. It has the folders TRAIN and TEST.
features:
  file: string
  audio: {audio: 16000}
  text: string
  phonetic_detail: {sequence: {start: int64, stop: int64, utterance: string}}
  word_detail: {sequence: {start: int64, stop: int64, utterance: string}}
  dialect_region: string
  sentence_type: string
  speaker_id: string
  id: string
