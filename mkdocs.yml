site_name: gymnasium-snake
use_directory_urls: false # so that the site opens from a folder, with no server
exclude_docs: |
  *.py
  __pycache__/
validation:
  anchors: warn
  omitted_files: warn
theme:
  name: material
  font: false
markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: true
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_root_heading: true
            show_source: false
            show_bases: false
            heading_level: 3
            merge_init_into_class: true
            separate_signature: true
            show_signature_annotations: true
            show_labels: false
            members_order: source
            filters: ["!^_"]
nav:
  - Start: index.md
  - install.md
  - tutorial.md
  - questions.md
  - glossary.md
  - ideas.md
  - suite.md
  - comparing.md
  - One snake: [environment.md, levels.md, search.md, jax.md]
  - Several snakes: [arena.md, matches.md, battlesnake.md, review.md]
  - Players: [playing.md, replays.md, writing.md, scoring.md, marking.md, players.md, training.md, scoreboard.md]
  - scale.md
  - speed.md
  - api.md
  - architecture.md
