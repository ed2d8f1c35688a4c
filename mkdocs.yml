site_name: Posteriori
theme:
  name: readthedocs
  highlightjs: false
plugins: []
validation:
  omitted_files: warn
  anchors: warn
nav:
  - index.md
  - Tutorials: [tutorial-land-cover.md, tutorial-tumour.md, tutorial-costs.md]
  - Tasks: [studio.md, scenes.md, products.md, finishing.md, clustering.md, images.md, labels.md, stacks.md, encoder.md, tables.md, decisions.md, assessment.md, explaining.md, validation.md, scale.md]
  - Background: [methods.md, accuracy.md, coming-from.md, speed.md]
  - Look-up: [glossary.md, reference.md, model-format.md, limits.md, platforms.md, contributing.md]
