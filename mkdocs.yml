site_name: shrinkage
site_description: Ridge, lasso and elastic net, certified exact
theme: readthedocs
exclude_docs: "*.py"

nav:
  - index.md
  - Learn:
      - guide.md
      - choosing-alpha.md
      - uncertainty.md
      - migrating.md
  - Models:
      - glm.md
      - groups.md
      - series.md
      - plots.md
      - scale.md
  - Tables:
      - command-line.md
      - validation.md
      - tables.md
      - model-format.md
  - Reference:
      - api.md
      - performance.md
      - each-call.md
      - architecture.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - toc: {permalink: true}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [docs/fence_examples.py]
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            merge_init_into_class: true
            show_signature_annotations: false
            inherited_members: true
            filters: ["!^_"]
