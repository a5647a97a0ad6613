name: penguins
version: 0.1.1
description: >
  Measurements of 344 penguins of three species near Palmer Station, Antarctica. The raw config has all 17 recorded
  columns.
homepage: https://allisonhorst.github.io/palmerpenguins/
license: CC0-1.0
citation: |
  @manual{horst2020penguins,
    author = {Allison Marie Horst and Alison Presmanes Hill and Kristen B Gorman},
    title = {palmerpenguins: Palmer Archipelago (Antarctica) penguin data},
    doi = {10.5281/zenodo.3960218},
    year = {2020}}
builder: csv
options:
  na_values: [NA]
configs:
  default:
    files:
      train: https://raw.githubusercontent.com/allisonhorst/palmerpenguins/8957207b78d6ccd1b4654a9dd9c9041b657478ab/inst/extdata/penguins.csv
    features:
      species: {label: [Adelie, Chinstrap, Gentoo]}
      island: string
      bill_length_mm: float64
      bill_depth_mm: float64
      flipper_length_mm: int64
      body_mass_g: int64
      sex: string
      year: int64
  raw:
    files:
      train: https://raw.githubusercontent.com/allisonhorst/palmerpenguins/8957207b78d6ccd1b4654a9dd9c9041b657478ab/inst/extdata/penguins_raw.csv
    features:
      studyName: string
      Sample Number: int64
      Species: string
      Region: string
      Island: string
      Stage: string
      Individual ID: string
      Clutch Completion: string
      Date Egg: date32
      Culmen Length (mm): float64
      Culmen Depth (mm): float64
      Flipper Length (mm): int64
      Body Mass (g): int64
      Sex: string
      Delta 15 N (o/oo): float64
      Delta 13 C (o/oo): float64
      Comments: string
expected:
  - {finding: constant, config: raw, column: Region, reason: All three islands lie off Anvers.}
  - {finding: constant, config: raw, column: Stage, reason: Only adults with one egg were measured.}
