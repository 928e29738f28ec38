# The site's name, address and repository are in bench.toml.
site_name: Agent Bench
site_description: Can a coding agent integrate an email API? Every verdict rests on a witnessed request.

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

# Written pages only. The pages made from data are linked from the header.
nav:
  - Method: method.md
  - Limitations: limitations.md
  - Manual:
      - Run:
          - Studies: studies.md
          - Accounts: accounts.md
          - Agents: agents.md
          - Settings: settings.md
          - Commands: commands.md
      - Publish:
          - Contributing: contributing.md
          - Reviewing: reviewing.md
          - Publishing: publishing.md
          - The site and its data: site.md
      - Extend:
          - Add a provider: add-a-provider.md
          - Add an agent: add-an-agent.md
          - Protocol versions: protocol-versions.md
          - Your own benchmark: own-benchmark.md
      - Reference:
          - Architecture: architecture.md
          - Threat model: threat-model.md
          - Bundle format: bundle-format.md
          - Figures: figures.md
