"""Sphinx settings for the manual and the API reference."""

import sksurv_lite

project, release = "sksurv_lite", sksurv_lite.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.autosummary", "sphinx.ext.napoleon"]
templates_path = exclude_patterns = ["_templates"]
html_theme, html_title, html_show_copyright = "furo", f"{project} {release}", False
myst_heading_anchors = 3

default_role = "literal"
autodoc_typehints = "none"  # the docstrings give the types
napoleon_use_ivar = True
autosummary_ignore_module_all = False
