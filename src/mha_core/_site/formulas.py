"""TeX as inline SVG, which needs neither a script nor a font. MathJax sets it, as in JupyterLab."""

import re
from functools import cached_property
from html import escape
from importlib.resources import files

import dukpy

EX = 8  # MathJax's pixels to an ex
LINE = 56  # in ex: the width of a formula that fills its line, such as one with a \tag


class TexError(Exception):
    pass


class Typesetter:
    """One for each notebook, since macros and labels last from one formula to the next."""

    def html(self, tex: str, display: bool) -> str:
        options = {"display": display, "ex": EX, "containerWidth": LINE * EX}
        result = self._mathjax.evaljs("typeset(dukpy.tex, dukpy.options)", tex=tex, options=options)
        if "error" in result:
            raise TexError(result["error"])
        opening, drawing = result["svg"].split(">", 1)
        if "<g" not in drawing.partition('data-mml-node="math"')[2]:
            return ""  # it only defines macros
        svg = (
            f'<svg class="formula" role="img" aria-label="{escape(tex)}" {_size(opening)}>{drawing}'
        )
        return f'<span class="display-formula">{svg}</span>' if display else svg

    @cached_property
    def _mathjax(self) -> dukpy.JSInterpreter:
        interpreter = dukpy.JSInterpreter()
        interpreter.export_function("read", _mathjax_file)
        setup = (files(__package__) / "mathjax.js").read_text(encoding="utf-8")
        interpreter.evaljs([setup, _mathjax_file("startup.js"), "null"])
        return interpreter


def _mathjax_file(name: str) -> str:
    return (files("mathjax") / "static/mathjax/es5" / name).read_text(encoding="utf-8")


def _size(opening: str) -> str:
    """Attributes that let the formula grow with the text, and shrink to fit its line."""
    ex = {name: float(n) for name, n in re.findall(r'([\w-]+)(?:="|: )(-?[\d.]+)ex', opening)}
    if found := re.search(r'viewBox="([^"]*)"', opening):
        width, box = ex.get("width", 0), found[1]
    else:  # it fills its line, and is drawn in pixels
        width = max(ex.get("min-width", 0), LINE)
        box = f"0 0 {width * EX} {ex['height'] * EX}"
    return (
        f'viewBox="{box}" style="--width:{width}ex;vertical-align:{ex.get("vertical-align", 0)}ex"'
    )
