site_name: napari-divmbest
site_dir: build/site
use_directory_urls: false # so that the site also opens from a folder
exclude_docs: "*.py"

strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: mkdocs
  color_mode: auto
  highlightjs: false # it would be fetched from another site
  navigation_depth: 2

nav:
  - Start: index.md
  - Jobs:
      - cut-out.md
      - counting.md
      - folder.md
      - wrong-result.md
  - Reference:
      - reference/widget.md
      - reference/settings.md
      - reference/command-line.md
      - reference/python.md
      - reference/objects.md
      - reference/models.md
      - reference/large-images.md
      - reference/files.md
      - reference/tables.md
      - reference/project-file.md
      - reference/outputs.md
      - reference/energies.md
      - reference/cooperative-cuts.md
      - reference/diversity-measures.md
  - Methods:
      - methods/image-model.md
      - methods/objects.md
      - methods/models.md
      - methods/solvers.md
      - methods/reproduction.md
  - Benchmarks:
      - benchmarks/accuracy.md
      - benchmarks/speed.md
  - Contributing:
      - development.md
      - architecture.md
