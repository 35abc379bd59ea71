"""Fills a template of this package. Every value is escaped, unless it is a chart."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, **values: object) -> Markup:
    """A whole page if the template extends page.html; else a section that a page can hold."""
    return Markup(_TEMPLATES.get_template(template).render(values))
