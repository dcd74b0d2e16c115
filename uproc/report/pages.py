"""Self-contained HTML pages.

A template is named by its path inside the package, extends ``report/base.html``, and fills the
block ``content``. It can import the macros ``figure``, ``table`` and ``verdict`` from
``report/parts.html``. All text is escaped.
"""

from base64 import b64encode
from numbers import Integral, Real
from pathlib import Path

import jinja2

from uproc import __version__
from uproc._checks import is_missing


def write_page(path: Path, template: str, *, title: str, **context: object) -> None:
    """Render `template` with the `context` into one file that needs no other."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("uproc", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        base64=lambda png: b64encode(png.read_bytes()).decode(), cell=cell_text
    )
    page = environment.get_template(template).render(title=title, version=__version__, **context)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(page, encoding="utf-8", newline="\n")


def cell_text(value: object) -> str:
    """A table's entry: four significant digits for a real number, and nothing if it is missing."""
    if is_missing(value):
        return ""
    if isinstance(value, Real) and not isinstance(value, Integral):
        number = float(value)
        return f"{number:.0f}" if 1e4 <= abs(number) < 1e15 else f"{number:.4g}"
    return str(value)
