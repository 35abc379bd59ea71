"""Fills a template of this package. Every value is escaped, unless it is a chart."""

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from rankloop_core.records.models import describe_choices
from rankloop_core.wording import counted, percent, span

_TEMPLATES = Environment(
    loader=PackageLoader(__package__),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


_TEMPLATES.filters |= {"span": span, "counted": counted, "percent": percent}
_TEMPLATES.filters["choices"] = describe_choices


def render(template: str, **values: object) -> Markup:
    """A whole page if the template extends page.html; else a section that a page can hold."""
    return Markup(_TEMPLATES.get_template(template).render(values))
