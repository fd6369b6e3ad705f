site_name: Keptwell
site_description: One current, private memory for every coding agent.
site_dir: dist/site

nav:
  - Install: index.md
  - tour.md
  - Guides:
      - guides/another-client.md
      - guides/correct.md
      - guides/keep-out.md
      - guides/two-machines.md
      - guides/team.md
      - moving.md
  - Reference:
      - reference/commands.md
      - reference/tools.md
      - reference/python.md
      - reference/dashboard.md
      - reference/clients.md
      - reference/settings.md
      - reference/daemon.md
      - reference/capture.md
      - reference/facts.md
      - reference/search.md
      - reference/projects.md
      - reference/graph.md
      - reference/sources.md
      - reference/skills.md
      - reference/skill-ir.md
      - reference/privacy.md
      - reference/data.md
      - reference/teams.md
  - architecture.md
  - benchmarks.md

theme:
  name: readthedocs
  highlightjs: false # It would be loaded from another host.
extra_css: [site.css]

markdown_extensions:
  - toc: { permalink: true }

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            filters: ["!^_"]
            heading_level: 3
            members_order: source
            separate_signature: true
            show_if_no_docstring: true
            show_signature_annotations: true
            show_source: false
            signature_crossrefs: true
