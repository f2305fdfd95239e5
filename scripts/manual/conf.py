"""Sphinx's settings."""

from linkwork import __version__

project = "linkwork"
release = __version__
extensions = ["myst_parser", "sphinx.ext.autodoc", "sphinx.ext.napoleon", "scripts.manual.docstrings"]
nitpicky = True
smartquotes_action = "D"  # Only dashes, since the prime of x' is no quotation mark.

myst_enable_extensions = ["html_image"]
myst_heading_anchors = 4

default_role = "literal"
add_module_names = False
autodoc_typehints = "none"
autodoc_member_order = "bysource"
autodoc_inherit_docstrings = False
autodoc_preserve_defaults = True
napoleon_attr_annotations = False
napoleon_numpy_docstring = False
napoleon_use_ivar = True
napoleon_use_param = False
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = "linkwork"
html_static_path = ["static"]
html_css_files = ["manual.css"]
html_js_files = ["manual.js"]
html_copy_source = False
html_show_copyright = False
html_theme_options = {"top_of_page_buttons": []}
