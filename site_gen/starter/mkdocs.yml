# The site's name, address and repository are in bench.toml.
site_name: Agent Bench

theme:
  name: material
  font: false # Readers' browsers call no other host.
  favicon: assets/logo.svg
  features:
    - navigation.tabs
    - navigation.sections
    - content.code.copy
  palette:
    - scheme: system
      primary: custom
      accent: custom
      toggle: {icon: material/circle-half-full, name: Switch to light colours}
    - scheme: light
      primary: custom
      accent: custom
      toggle: {icon: material/white-balance-sunny, name: Switch to dark colours}
    - scheme: dark
      primary: custom
      accent: custom
      toggle: {icon: material/weather-night, name: Follow the system's colours}

plugins:
  - search
  - agent-bench

markdown_extensions:
  - admonition
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

validation:
  anchors: warn

# Written pages only. The pages made from data are linked from the header,
# and each file in docs/articles/ appears under Articles by itself.
nav:
  - Method: method.md
  - Limitations: limitations.md
  - Contributing: contributing.md
