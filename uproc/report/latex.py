"""Text and tables for LaTeX. They need the booktabs package and nothing else."""

import re
import string
import unicodedata
from collections.abc import Hashable

import pandas as pd

from uproc.report.rounding import Rounded, is_number
from uproc.report.wording import MATHEMATICS, Label

_TEXT = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    "[": "{[}",  # At the start of a row, these two would belong to the line break before them.
    "*": "{*}",
    '"': r"\texttt{\char34}",  # The default font has only a closing quote there.
}
_NATIVE = "¡£§©°±µ¶·¿×÷ÆØßæøıŁłŒœ–—‘’“”†‡•…€"  # pdfLaTeX's default fonts have these.

# pdfLaTeX has Greek only as mathematics, and lacks the letters that look Latin.
_MATH = {
    letter: "\\" + unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
_MATH |= {letter: "\\" + _MATH[letter.lower()][1:].capitalize() for letter in "ΓΔΘΛΞΠΣΦΨΩ"}
_MATH |= dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΥΧο−′∗∣", "ABEZHIKMNOPTYXo-'*|", strict=True))
_MATH |= {
    pair[0]: "\\" + pair[1:]
    for pair in """
    ≤leq ≥geq ≠neq ≈approx ∼sim ≃simeq ≍asymp ≡equiv ≪ll ≫gg ∝propto ∈in ∉notin ⊂subset ⊆subseteq
    ⊃supset ∪cup ∩cap ∅emptyset ∀forall ∃exists ¬neg ∧wedge ∨vee ∞infty √surd ∑sum ∏prod ∫int
    ∇nabla ∂partial ∆Delta ℓell →to ←gets ↔leftrightarrow ↑uparrow ↓downarrow ⇒Rightarrow ↦mapsto
    ‖Vert ∥Vert ⟨langle ⟩rangle ⌊lfloor ⌋rfloor ⌈lceil ⌉rceil ⊥perp ⊤top ⊗otimes ⊕oplus ∘circ ⋅cdot
    ⋆star ∓mp ϵepsilon ϑvartheta ϕphi ϱvarrho ςvarsigma
    """.split()  # noqa: SIM905
}
# Each combining mark, as an accent in text and in mathematics.
_ACCENTS = {
    "\u0300": ("`", "grave"),
    "\u0301": ("'", "acute"),
    "\u0302": ("^", "hat"),
    "\u0303": ("~", "tilde"),
    "\u0304": ("=", "bar"),
    "\u0305": ("=", "bar"),
    "\u0306": ("u", "breve"),
    "\u0307": (".", "dot"),
    "\u0308": ('"', "ddot"),
    "\u030a": ("r", "mathring"),
    "\u030b": ("H", None),
    "\u030c": ("v", "check"),
    "\u0323": ("d", None),
    "\u0327": ("c", None),
    "\u20d7": (None, "vec"),
}


def latex_text(value: object) -> str:
    """A table's entry as LaTeX for every engine. Text is escaped, but for a label's mathematics."""
    if isinstance(value, Label):
        parts = MATHEMATICS.split(value)
        parts[::2] = [latex_text(part.replace(r"\$", "$")) for part in parts[::2]]
        parts[1::2] = [re.sub(r"(?<!\\)%", r"\\%", part) for part in parts[1::2]]
        return "".join(parts)
    if isinstance(value, Rounded):
        number = value.text.replace("inf", r"\infty").replace("nan", r"\mathrm{NaN}")
        number = number.replace(" (", r"\,(").replace(" [", r"\;[").replace(", ", r",\,")
        power = rf" \times 10^{{{value.power}}}" if value.power else ""
        return f"${number}{power}$" + latex_text(value.note)
    if is_number(value):
        return "$" + str(value).replace("inf", r"\infty").replace("e", r"\mathrm{e}") + "$"
    clusters: list[str] = []  # Each character, with the combining marks that follow it.
    for char in unicodedata.normalize("NFC", str(value)):
        if clusters and unicodedata.combining(char):
            clusters[-1] += char
        else:
            clusters.append(char if char.isprintable() else " ")
    text = "".join(map(_cluster, clusters))
    return text.replace("--", "-{}-").replace("--", "-{}-")  # Hyphens, not a dash.


def _cluster(cluster: str) -> str:
    """One character with its accents."""
    if cluster.isascii() or cluster in _NATIVE:
        return _TEXT.get(cluster, cluster)
    base, *marks = list(cluster if cluster in _MATH else unicodedata.normalize("NFD", cluster))
    accents = [_ACCENTS.get(mark, (None, None)) for mark in marks]
    if base in string.ascii_letters and all(text for text, _ in accents):
        for text, _ in accents:
            base = rf"\{text}{{{base}}}"
        return cluster if len(cluster) == 1 and cluster <= "ÿ" else base
    if (symbol := _math(base)) and all(math for _, math in accents):
        for _, math in accents:
            symbol = rf"\{math}{{{symbol}}}"
        return f"${symbol}$"
    if not marks and (plain := unicodedata.normalize("NFKC", base)) != base:
        place = unicodedata.decomposition(base).split()[0].strip("<>")
        text = latex_text(plain.replace("\u2044", "/"))
        return rf"\text{place}script{{{text}}}" if place in ("sub", "super") else text
    # XeLaTeX and LuaLaTeX take any character. pdfLaTeX would stop, so it prints the code.
    codes = " ".join(f"U+{ord(char):04X}" for char in cluster)
    text = _TEXT.get(cluster[0], cluster[0]) + cluster[1:]
    return rf"\ifdefined\Umathchar {text}\else{{[{codes}]}}\fi{{}}"


def _math(char: str) -> str | None:
    """A symbol or a letter, such as ∆, θ or 𝔼, in mathematics."""
    if char in _MATH or char in string.ascii_letters:
        return _MATH.get(char, char)
    if not unicodedata.decomposition(char).startswith("<font>"):
        return None
    name, letter = unicodedata.name(char), unicodedata.normalize("NFKC", char)
    capital, bold = letter in string.ascii_uppercase, rf"\mathbf{{{letter}}}"
    if not letter.isascii():
        return _MATH.get(letter)
    if "DOUBLE-STRUCK" in name:
        return rf"\ifdefined\mathbb\mathbb{{{letter}}}\else{bold}\fi" if capital else bold
    if "SCRIPT" in name and capital:
        return rf"\mathcal{{{letter}}}"
    return bold if "BOLD" in name else letter


def number_columns(table: pd.DataFrame) -> list[Hashable]:
    """The columns that hold numbers, which are aligned to the right."""
    return [
        name
        for name, column in table.items()
        if any(isinstance(entry, Rounded) or is_number(entry) for entry in column)
    ]


def tabular(frame: pd.DataFrame, footnote: str = "") -> str:
    """A booktabs ``tabular``."""
    right = number_columns(frame)
    alignment = "".join("r" if name in right else "l" for name in frame.columns) or "l"
    rows = [tuple(frame.columns), *frame.itertuples(index=False, name=None)]
    header, *body = (" & ".join(map(latex_text, row)) + r" \\" for row in rows)
    lines = [
        rf"\begin{{tabular}}{{{alignment}}}",
        r"\toprule",
        header,
        r"\midrule",
        *body,
        r"\bottomrule",
    ]
    if footnote:
        lines.append(
            rf"\multicolumn{{{len(alignment)}}}{{l}}{{\footnotesize {latex_text(footnote)}}}"
        )
    return "\n".join([*lines, r"\end{tabular}", ""])
