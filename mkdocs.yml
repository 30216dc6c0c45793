site_name: crowdframe
# The hooks add the home page, the API reference and the navigation.
# To add a guide, list it in the README's table of pages.
hooks: [tools/site_hooks.py]
watch: [README.md, crowdframe]
exclude_docs: "*.py"
use_directory_urls: false # So that the site opens from a folder, without a server.

theme:
  name: material
  font: false # No web fonts: the site works offline.
  features: [content.code.copy, navigation.sections, navigation.footer, toc.follow]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
extra_css: [site.css]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - admonition
  - attr_list
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 2
            members_order: source
            separate_signature: true
            show_labels: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
