"""Sphinx settings for the API reference."""

project = "sksurv_lite"
extensions = ["sphinx.ext.autodoc", "sphinx.ext.napoleon"]
default_role = "literal"
autodoc_typehints = "none"  # the docstrings give the types
napoleon_use_ivar = True
autodoc_default_options = {
    "members": True,
    "inherited-members": "BaseEstimator, _MetadataRequester, tuple",
    "exclude-members": "set_fit_request, set_score_request, set_split_request",
}
