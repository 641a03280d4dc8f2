"""What can be known about an RE2 pattern without running it.

This reads the common core of the syntax. Of a pattern that goes beyond it, it claims nothing, and
RE2 alone does the matching.
"""

from __future__ import annotations

import re
import string
from dataclasses import dataclass, replace
from itertools import groupby

_MOST_NEEDLES = 6
_CUDF_MOST_REPEATS = 999
_SPECIAL = frozenset("[\\^$.|?*+(){}")
_CONTROLS = {"t": "\t", "n": "\n", "r": "\r", "f": "\f"}
# Spelled out, since RE2's are ASCII and cuDF's are Unicode.
_SHORTHANDS = {"d": "0-9", "w": "0-9A-Za-z_", "s": "\t\n\f\r "}
_QUANTIFIER = re.compile(r"([*+?]|\{(0|[1-9][0-9]*)(?:,(0|[1-9][0-9]*)?)?\})\??")


@dataclass(frozen=True)
class Analysis:
    literal: str | None = None
    """The one string that it matches, if it is no more than that."""
    needles: tuple[str, ...] = ()
    """Every match contains one of these. Empty if there is no such short list."""
    cudf: str | None = None
    """The same pattern for cuDF, if the two engines are sure to agree on it."""
    may_be_empty: bool = False
    repeats: bool = False


class _BeyondCore(Exception):
    pass


def escape(text: str) -> str:
    """A pattern, for RE2 and for cuDF, that matches just `text`."""
    return "".join(f"\\{letter}" if letter in _SPECIAL else letter for letter in text)


def analyse(pattern: str) -> Analysis:
    """`pattern` must be valid RE2."""
    try:
        whole = _Reader(pattern).alternatives(outermost=True)
    except (_BeyondCore, RecursionError):
        return Analysis()
    return replace(whole, cudf=None) if whole.may_be_empty else whole


def _text(literal: str) -> Analysis:
    cudf = None if "\0" in literal else escape(literal)
    return Analysis(literal, (literal,) if literal else (), cudf, may_be_empty=not literal)


def _joined(parts: list[Analysis], separator: str) -> str | None:
    pieces = [part.cudf for part in parts if part.cudf]
    return separator.join(pieces) if len(pieces) == len(parts) else None


def _sequence(parts: list[Analysis]) -> Analysis:
    merged: list[Analysis] = []
    for is_literal, run in groupby(parts, lambda part: part.literal is not None):
        alike = list(run)
        merged += [_text("".join(part.literal or "" for part in alike))] if is_literal else alike
    if len(merged) < 2:
        return merged[0] if merged else _text("")
    return Analysis(
        needles=max(
            (part.needles for part in merged),
            key=lambda needles: (min(map(len, needles), default=0), -len(needles)),
        ),
        cudf=_joined(merged, ""),
        may_be_empty=all(part.may_be_empty for part in merged),
        repeats=any(part.repeats for part in merged),
    )


def _either(branches: list[Analysis]) -> Analysis:
    if len(branches) == 1:
        return branches[0]
    needles = tuple(dict.fromkeys(needle for branch in branches for needle in branch.needles))
    useful = all(branch.needles for branch in branches) and len(needles) <= _MOST_NEEDLES
    return Analysis(
        needles=needles if useful else (),
        cudf=_joined(branches, "|"),
        may_be_empty=any(branch.may_be_empty for branch in branches),
        repeats=any(branch.repeats for branch in branches),
    )


def _repeated(atom: Analysis, quantifier: re.Match[str]) -> Analysis:
    symbol, low, high = quantifier.groups()
    least = int(low) if low else int(symbol == "+")
    portable = atom.cudf and not atom.may_be_empty and not atom.repeats
    if low and (symbol in ("{0}", "{0,0}") or int(high or low) > _CUDF_MOST_REPEATS):
        portable = False
    # Whether a quantifier is lazy changes where a match ends, never whether there is one.
    return Analysis(
        needles=atom.needles if least else (),
        cudf=f"(?:{atom.cudf}){symbol}" if portable else None,
        may_be_empty=atom.may_be_empty or not least,
        repeats=True,
    )


class _Reader:
    def __init__(self, pattern: str) -> None:
        self._pattern, self._at = pattern, 0

    def _sees(self, *texts: str) -> bool:
        return self._pattern.startswith(texts, self._at)

    def _skips(self, text: str) -> bool:
        seen = self._sees(text)
        self._at += seen * len(text)
        return seen

    def _next(self) -> str:
        if self._at >= len(self._pattern):
            raise _BeyondCore
        self._at += 1
        return self._pattern[self._at - 1]

    def _branch_ends(self) -> bool:
        return self._at == len(self._pattern) or self._sees("|", ")")

    def alternatives(self, outermost: bool = False) -> Analysis:
        branches = [self._branch(outermost)]
        while self._skips("|"):
            branches.append(self._branch(outermost))
        return _either(branches)

    def _branch(self, outermost: bool) -> Analysis:
        parts: list[Analysis] = []
        while not self._branch_ends():
            if self._skips("^"):
                atom = Analysis(cudf="\\A" if outermost and not parts else None, may_be_empty=True)
            elif self._skips("$"):
                last = outermost and self._branch_ends()
                atom = Analysis(cudf="\\Z" if last else None, may_be_empty=True)
            else:
                atom = self._atom()
            if quantifier := _QUANTIFIER.match(self._pattern, self._at):
                self._at = quantifier.end()
                atom = _repeated(atom, quantifier)
            parts.append(atom)
        return _sequence(parts)

    def _atom(self) -> Analysis:
        if self._skips("\\b") or self._skips("\\B"):
            return Analysis(may_be_empty=True)
        for letter, members in _SHORTHANDS.items():
            if self._skips(f"\\{letter}"):
                return Analysis(cudf=f"[{members}]")
            if self._skips(f"\\{letter.upper()}"):
                return Analysis(cudf=f"[^{members}]")
        if self._skips("."):
            return Analysis(cudf="[^\n]")
        if self._skips("["):
            return self._character_class()
        if self._skips("(?:") or (not self._sees("(?") and self._skips("(")):
            inside = self.alternatives()
            self._next()
            return replace(inside, cudf=inside.cudf and f"(?:{inside.cudf})")
        if self._sees("(", "*", "+", "?", "{"):
            raise _BeyondCore
        return _text(self._character())

    def _character(self) -> str:
        if not self._skips("\\"):
            return self._next()
        letter = self._next()
        if letter not in _CONTROLS and letter not in string.punctuation + " ":
            raise _BeyondCore
        return _CONTROLS.get(letter, letter)

    def _character_class(self) -> Analysis:
        negation = "^" if self._skips("^") else ""
        members = ""
        while not members or not self._skips("]"):
            if self._sees("[:"):
                raise _BeyondCore
            if shorthand := next((one for one in _SHORTHANDS if self._skips(f"\\{one}")), None):
                members += _SHORTHANDS[shorthand]
                continue
            ends = [self._character()]
            if not self._sees("-]") and self._skips("-"):
                ends.append(self._character())
            members += "-".join(f"\\{end}" if end in "\\^-]" else end for end in ends)
        return Analysis(cudf=None if "\0" in members else f"[{negation}{members}]")
