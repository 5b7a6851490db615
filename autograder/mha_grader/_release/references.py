"""Making a notebook's prose fit a course that leaves things out, and finding its dead links.

Prose refers to another notebook by a link, and to a question by its label, "(d)" or "step 6".
A pointer only sends the reader elsewhere, so it goes when its target does. Any other link to
something that is left out becomes plain text.
"""

import posixpath
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import unquote

from nbformat import NotebookNode

from mha_grader._files import ASSIGNMENTS
from mha_grader._release.plan import START_PAGE, Plan

NOTEBOOK_LINK = re.compile(
    r"\[(?P<text>[^][]*)\]\((?:\./)?(?P<name>[^)#:\s]+)\.ipynb(?P<anchor>#[^)]*)?\)"
)
HEADING = re.compile(r"^(?P<level>#{1,6}) +(?P<title>.*)$", re.MULTILINE)
_PRACTISE, _NEXT = "**Practise.**", "**Next.**"
_SENTENCE_END = re.compile(r"(?<=[.?!]) (?=[A-Z\[])")
_ITEM = re.compile(r"\n(?=[-*] )")
_LEADS_WITH_LINK = re.compile(r"([-*] )?\**(The )?\[")
_LEAD_IN = re.compile(r"\*\*[^*]+\*\*")
_LETTER = re.compile(r"(?<!\w)\([a-z]\)")
_STEPS = re.compile(r"\b[Ss]teps? (\d+(?:(?:, | and | to )\d+)*)")
_CODE_OR_TEX = re.compile(r"```.*?```|`[^`\n]*`|\$\$.*?\$\$|\$[^$\n]*\$|<!--.*?-->", re.DOTALL)
_TARGET = re.compile(r"""\]\(\s*(?:<([^>\n]*)>|([^)\s]+))|<\w+ [^>]*\b(?:href|src)=["']([^"']+)""")
_ELSEWHERE = re.compile(r"[a-zA-Z][\w+.-]*:|/")


@dataclass(frozen=True)
class Omissions:
    """What a course leaves out."""

    plan: Plan
    # For each assignment, the labels of the questions that are left out, as "(d)" or "step 6".
    questions: Mapping[str, Collection[str]] = field(default_factory=dict)

    def fit(self, notebook: NotebookNode) -> None:
        """Make the prose of this notebook fit the course."""
        kept = []
        for cell in notebook.cells:
            was_empty = not cell.source.strip()
            links = NOTEBOOK_LINK.finditer(cell.source if cell.cell_type == "markdown" else "")
            if any(self.omits(link) or self.questions.get(link["name"]) for link in links):
                cell.source = self._text(cell.source)
            kept += [cell] if was_empty or cell.source.strip() else []
        notebook.cells = kept

    def omits(self, link: re.Match[str]) -> bool:
        """Return whether the target of this match of NOTEBOOK_LINK is left out."""
        if (link["name"], link["anchor"]) == (START_PAGE, "#Lessons"):
            lessons = self.plan.lessons
            return lessons is not None and not any(str(name)[:1].isdigit() for name in lessons)
        return self.plan.omits(link["name"])

    def _text(self, text: str) -> str:
        blocks: list[str] = []
        for block in text.split("\n\n"):
            items = filter(None, map(self._paragraph, _ITEM.split(block)))
            if (kept := "\n".join(items)) or not block:
                blocks.append(kept)
            elif block.startswith(("- ", "* ")) and blocks and _LEAD_IN.fullmatch(blocks[-1]):
                blocks.pop()
        return "\n\n".join(blocks)

    def _paragraph(self, text: str) -> str:
        links = list(NOTEBOOK_LINK.finditer(text))
        is_item = text.startswith(("- ", "* "))
        to_work = [link for link in links if link["name"] in {*ASSIGNMENTS, *self.questions}]
        if to_work and (is_item or text.startswith(_PRACTISE)):
            text = self._pointer(text, to_work)
        elif is_item and links and _LEADS_WITH_LINK.match(text) and all(map(self.omits, links)):
            return ""
        *earlier, last = _SENTENCE_END.split(text)
        if earlier and (link := NOTEBOOK_LINK.match(last)) and self.omits(link):
            text = " ".join(earlier)
        return NOTEBOOK_LINK.sub(self._plain, text)

    def _pointer(self, text: str, links: list[re.Match[str]]) -> str:
        """Return a paragraph that sets exercises, without those that are left out."""
        named = labels_in(text)
        lost = {link["name"]: self.questions.get(link["name"], ()) for link in links}
        missing = [label for label in named if any(label in some for some in lost.values())]
        if all(map(self.omits, links)) or (named and missing == named):
            return ""
        lead = f"{_PRACTISE} " if text.startswith(f"{_PRACTISE} ") else text[:2]
        sentences = _SENTENCE_END.split(text.removeprefix(lead))
        if len(lost) > 1:
            sentences = [s for s in sentences if not self._only_omitted(s)]
        sentences += [f"This course leaves out {in_words(missing)}."] if missing else []
        return lead + " ".join(sentences)

    def _only_omitted(self, text: str) -> bool:
        return set(map(self.omits, NOTEBOOK_LINK.finditer(text))) == {True}

    def _plain(self, link: re.Match[str]) -> str:
        return f"{link['text']} (not in this course)" if self.omits(link) else link[0]


def lead_on_to(notebook: NotebookNode, name: str, title: str) -> None:
    """Point a lesson's "Next" at this lesson or, with no name, back to the start page."""
    onward = f"{_NEXT} [{title}]({name}.ipynb)"
    if not name:
        onward = f"That completes the lessons. [Back to the start page]({START_PAGE}.ipynb)"

    def redirected(line: re.Match[str]) -> str:
        return line[0] if f"]({name}.ipynb" in line[0] or ".ipynb" not in line[0] else onward

    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            cell.source = re.sub(rf"(?m)^{re.escape(_NEXT)}.*", redirected, cell.source)


def without_mentions(text: str, labels: Collection[str]) -> str:
    """Return the text without the sentences that are only about questions with these labels."""

    def stays(sentence: str) -> bool:
        return not (named := labels_in(sentence)) or not set(named) <= set(labels)

    lines = [(line, _SENTENCE_END.split(line)) for line in text.split("\n")]
    kept = [(line, " ".join(filter(stays, sentences))) for line, sentences in lines]
    return "\n".join(new for old, new in kept if new or not old)


def labels_in(text: str) -> list[str]:
    """Return the labels of the questions that the text names, such as "(d)" and "step 6"."""
    labels = _LETTER.findall(prose := _CODE_OR_TEX.sub("", text))
    for numbers in _STEPS.findall(prose):
        for first, last in re.findall(r"(\d+)(?: to (\d\d?))?", numbers):
            labels += [f"step {n}" for n in range(int(first), int(last or first) + 1)]
    return list(dict.fromkeys(labels))


def in_words(names: Sequence[str]) -> str:
    """Return labels as "(a), (b) and (d)", or as "steps 6 and 7"."""
    if len(names) > 1 and all(name.startswith("step ") for name in names):
        return f"steps {in_words([name.removeprefix('step ') for name in names])}"
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def escaped(text: str) -> str:
    """Return Markdown that shows this text as it is."""
    if text.count("$") > 1:
        # JupyterLab looks for formulas again after it has read the Markdown.
        text = text.replace("$", r"\$")
    return re.sub(r"[\\`*_\[\]<>|#&~$]", r"\\\g<0>", text)


def headings(notebook: NotebookNode) -> Iterator[tuple[int, re.Match[str]]]:
    """Yield each match of HEADING in the notebook's prose, with the index of its cell."""
    for place, cell in enumerate(notebook.cells):
        if cell.cell_type == "markdown":
            fences = [fence.span() for fence in re.finditer(r"(?s)```.*?```", cell.source)]
            for heading in HEADING.finditer(cell.source):
                if not any(start < heading.start() < end for start, end in fences):
                    yield place, heading


def title_of(notebook: NotebookNode) -> str:
    return next((heading["title"].strip() for _, heading in headings(notebook)), "")


def dead_links(
    name: str, notebooks: Mapping[str, NotebookNode], files: Collection[str]
) -> Iterator[str]:
    """Yield a sentence for each link in this notebook that leads to no file or no heading."""
    for number, cell in enumerate(notebooks[name].cells, start=1):
        prose = _CODE_OR_TEX.sub("", cell.source) if cell.cell_type == "markdown" else ""
        for target in map("".join, _TARGET.findall(prose)):
            if _ELSEWHERE.match(target):
                continue
            path, _, anchor = unquote(target).partition("#")
            path = (
                posixpath.normpath(posixpath.join(posixpath.dirname(name), path)) if path else name
            )
            if not any(file == path or file.startswith(f"{path}/") for file in files):
                yield f"{name}, cell {number}, links to {target}, which students do not get."
            elif anchor and path in notebooks and not _has_anchor(notebooks[path], anchor):
                yield f"{name}, cell {number}, links to {target}, and there is no such heading."


def _has_anchor(notebook: NotebookNode, anchor: str) -> bool:
    # Jupyter, Colab and the pages each spell an anchor their own way.
    def letters(text: str) -> str:
        return re.sub(r"[\W_]", "", text).casefold()

    if any(letters(heading["title"]) == letters(anchor) for _, heading in headings(notebook)):
        return True
    tag = re.compile(rf"""\b(id|name)=["']?{re.escape(anchor)}\b""")
    return any(tag.search(cell.source) for cell in notebook.cells)
