name: scientific_papers
version: 1.1.1
description: >
  Long papers from arXiv or PubMed with their abstracts, for summarisation. Each column has a line for each sentence
  or section name.
homepage: https://github.com/armancohan/long-summarization
license: Not stated; each paper keeps its own terms
status: >
  The files are copies in a Hugging Face bucket, which may no longer answer. The authors also link copies at
  archive.org, whose checksums are not known.
citation: |
  @inproceedings{cohan2018discourse,
    author = {Arman Cohan and Franck Dernoncourt and Doo Soon Kim and others},
    title = {A Discourse-Aware Attention Model for Abstractive Summarization of Long Documents},
    booktitle = {Proceedings of NAACL}, year = {2018}}
params:
  corpus: {choices: [arxiv, pubmed]}
builder: ./scientific_papers.py
files:
  train:
    url: https://s3.amazonaws.com/datasets.huggingface.co/scientific_papers/1.1.1/${corpus}-dataset.zip
    member: ${corpus}-dataset/train.txt
  validation:
    url: https://s3.amazonaws.com/datasets.huggingface.co/scientific_papers/1.1.1/${corpus}-dataset.zip
    member: ${corpus}-dataset/val.txt
  test:
    url: https://s3.amazonaws.com/datasets.huggingface.co/scientific_papers/1.1.1/${corpus}-dataset.zip
    member: ${corpus}-dataset/test.txt
features:
  article: string
  abstract: string
  section_names: string
