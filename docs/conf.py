"""Sphinx settings for the manual and the API reference."""

import re
from pathlib import Path

import sksurv_lite

project, release = "sksurv_lite", sksurv_lite.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
templates_path = exclude_patterns = ["_templates"]
html_theme, html_title, html_show_copyright = "furo", f"{project} {release}", False
myst_heading_anchors = 3

default_role = "literal"
autodoc_typehints = "none"  # the docstrings give the types
napoleon_custom_sections = [("Attributes", "params_style")]
autosummary_ignore_module_all = False

_README_LINKS = {
    "](docs/": "](",
    "](sksurv_lite/": "](../sksurv_lite/",
    "](CHANGELOG": "](changelog",
    "](CONTRIBUTING": "](contributing",
}


def _front_page(app, name, source):
    if name == "index":
        readme = (Path(app.srcdir).parent / "README.md").read_text("utf-8")
        for in_repository, on_site in _README_LINKS.items():
            readme = readme.replace(in_repository, on_site)
        source[0] = f"{readme}\n{source[0]}"


def _keep_underscores(app, what, name, member, options, lines):
    """Escape the last underscore of a fitted attribute, which would otherwise mark a link."""
    for k, line in enumerate(lines):
        if re.match(r"\w+_?(, \w+)*( : |,?$)", line):
            lines[k] = re.sub(r"(?<=\w)_(?=,| : |$)", r"\\_", line)


def setup(app):
    """Open the site with the README, and keep attributes' names whole."""
    app.connect("autodoc-process-docstring", _keep_underscores, priority=400)
    app.connect("source-read", _front_page)
