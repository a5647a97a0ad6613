site_name: Loadstone
strict: true
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
  palette:
    - {media: "(prefers-color-scheme: light)", scheme: default}
    - {media: "(prefers-color-scheme: dark)", scheme: slate}
markdown_extensions:
  - pymdownx.superfences
  - toc: {permalink: true}
validation:
  anchors: warn
  omitted_files: warn
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            inherited_members: true
            filters: ["!^_"]
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
nav:
  - index.md
  - tutorial.md
  - migrating.md
  - cli.md
  - Find data: [catalog.md, wikipedia.md, registries.md, viewer.md]
  - Load your files: [files.md, csv.md, json.md, conll.md, media.md]
  - Prepare rows: [datasets.md, map.md, saving.md, search.md]
  - Train: [formats.md, training.md, streaming.md, metrics.md]
  - Publish data: [contributing-data.md, specs.md]
  - Operate: [downloads.md, cache.md, cluster.md, reliability.md, performance.md]
  - Develop: [architecture.md, api.md]
