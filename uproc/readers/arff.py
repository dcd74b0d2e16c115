"""Weka's ARFF, dense or sparse.

The Python libraries for ARFF refuse tabs, trailing comments or dates, all of which Weka allows, so
this module splits each line into tokens by Weka's rules.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from uproc.readers.tables import Table, collect, quoted
from uproc.readers.text import Text

# Quoted text, a comment, a brace, an unclosed quote, or a word. Commas count as white space.
_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|%.*|[{}'"]|[^\s,%{}'"]+""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


@dataclass(frozen=True)
class _Attribute:
    name: str
    numeric: bool
    classes: dict[str, None]  # The declared values of a nominal attribute, in their order.

    def field(self, token: str | None) -> str:
        """The text of a value. A sparse row omits a zero or the first class, which gives None."""
        if token is None:
            return "0" if self.numeric else next(iter(self.classes), "")
        if token == "?":
            return "NA" if self.numeric else ""
        value = _unquoted(token)
        if self.classes and value not in self.classes:
            raise ValueError(f"add {quoted(value)} to the values declared for {quoted(self.name)}")
        return value


def is_arff(text: Text) -> bool:
    """Whether the first line that is no comment declares a relation."""
    first = next((line for _, line in text.filled() if not line.startswith("%")), "")
    return first.lower().split()[:1] == ["@relation"]


def read_arff(text: Text) -> Table:
    """The attributes as columns. Those that are not declared numeric are text."""
    attributes: list[_Attribute] = []

    def rows() -> Iterator[tuple[int, list[str]]]:
        in_data = False
        for number, line in text.filled():
            tokens = [token for token in _TOKEN.findall(line) if token[0] != "%"]
            if not tokens or (not attributes and tokens[0].lower() == "@relation"):
                continue
            try:
                if "'" in tokens or '"' in tokens:
                    raise ValueError("close the quote, or put the value that holds it in quotes")
                if in_data:
                    yield number, _row(tokens, attributes)
                elif attributes and tokens[0].lower() == "@data":
                    in_data = True
                else:
                    attributes.append(_declaration(tokens))
            except ValueError as error:
                raise ValueError(
                    f"line {number} is not valid ARFF here: {quoted(line)}; {error}"
                ) from None

    sheet = collect(rows(), ",", if_empty="the file has a header and no rows")
    return Table(
        [attribute.name for attribute in attributes],
        len(attributes),
        partial(sheet.column, first=0),
        declared_text={j for j, attribute in enumerate(attributes) if not attribute.numeric},
        declares_missing=True,
        lines=sheet.lines,
        separator=",",
    )


def _declaration(tokens: list[str]) -> _Attribute:
    match [tokens[0].lower(), *tokens[1:]]:
        case ["@attribute", name, "{", *classes, "}"]:
            return _Attribute(_unquoted(name), False, dict.fromkeys(map(_unquoted, classes)))
        case ["@attribute", name, kind, *_] if kind.lower() in ("numeric", "real", "integer"):
            return _Attribute(_unquoted(name), True, {})
        case ["@attribute", name, kind, *_] if kind.lower() in ("string", "date"):
            return _Attribute(_unquoted(name), False, {})
    raise ValueError(
        "above @data, write @attribute, a name (in quotes if it holds a space), and then "
        "numeric, string, date or a list of values in braces"
    )


def _row(tokens: list[str], attributes: list[_Attribute]) -> list[str]:
    width = len(attributes)
    if "{" in tokens[1:]:
        raise ValueError("weights of rows are not read, so remove the weight in braces")
    if tokens[0] != "{":
        if len(tokens) != width:
            raise ValueError(f"give {width} values: ? if missing, in quotes if they hold a space")
        return list(map(_Attribute.field, attributes, tokens))
    given = dict(zip(tokens[1:-1:2], tokens[2:-1:2], strict=False))
    row = [attribute.field(given.pop(str(j), None)) for j, attribute in enumerate(attributes)]
    if given or tokens[-1] != "}" or len(tokens) % 2:
        raise ValueError(f"a sparse row holds pairs of an index below {width} and a value")
    return row


def _unquoted(token: str) -> str:
    if token[0] not in "'\"":
        return token
    return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), token[1:-1])
