name: librispeech_asr
version: 2.1.0
description: >
  About 1,000 hours of English audiobooks at 16 kHz, cut into utterances with their upper-case transcripts. All splits
  together take 60 GB, and each is fetched alone.
homepage: https://www.openslr.org/12
license: CC-BY-4.0
citation: |
  @inproceedings{panayotov2015librispeech,
    author = {Vassil Panayotov and Guoguo Chen and Daniel Povey and Sanjeev Khudanpur},
    title = {Librispeech: an ASR corpus based on public domain audio books},
    booktitle = {Proceedings of ICASSP}, year = {2015}}
builder: ./librispeech_asr.py
files:
  train.clean.100: http://www.openslr.org/resources/12/train-clean-100.tar.gz
  train.clean.360: http://www.openslr.org/resources/12/train-clean-360.tar.gz
  train.other.500: http://www.openslr.org/resources/12/train-other-500.tar.gz
  validation.clean: http://www.openslr.org/resources/12/dev-clean.tar.gz
  validation.other: http://www.openslr.org/resources/12/dev-other.tar.gz
  test.clean: http://www.openslr.org/resources/12/test-clean.tar.gz
  test.other: http://www.openslr.org/resources/12/test-other.tar.gz
features: {file: string, audio: {audio: 16000}, text: string, speaker_id: int64, chapter_id: int64, id: string}
default_config: all
configs:
  all: {}
  clean:
    splits: {train.100: train.clean.100, train.360: train.clean.360, validation: validation.clean, test: test.clean}
  other:
    splits: {train.500: train.other.500, validation: validation.other, test: test.other}
