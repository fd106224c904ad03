"""Finds the examples in the README and docs/. docs/contributing.md has the conventions."""

import re
import shlex
from dataclasses import dataclass, field

from conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md")), ROOT / "bench" / "README.md"]
FENCE = re.compile(r"(?ms)^ *```(\w*)\n(.*?)^ *```$")

# A line that starts with one of these is run. Those of the second kind are only checked.
RUN = {"warpfold", "warpfold-mpi", "printf", "echo", "sed", "cat"}
CHECKED = {"make", "cmake", "ctest", "cc", "python", "python3", "pytest", "pip", "conda", "cd"}
LAUNCHERS = {"mpirun", "mpiexec", "srun"}


@dataclass
class Block:
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"


@dataclass
class Command:
    place: str
    text: str
    shown: list = field(default_factory=list)

    def __str__(self):
        return f"{self.place}: {self.text}"


def name_of(page):
    return str(page.relative_to(ROOT)).removeprefix("docs/")


def blocks(page):
    text = page.read_text()
    for found in FENCE.finditer(text):
        yield Block(name_of(page), text.count("\n", 0, found.start()) + 1, found[1], found[2])


def simple_commands(text):
    """The words of each command in a line, from its program on."""
    lexer = shlex.shlex(text, posix=True, punctuation_chars="&|;")
    lexer.whitespace_split = True
    found = [[]]
    for word in lexer:
        if word in ("&&", "||", "|", ";", "&"):
            found.append([])
        elif found[-1] or not (word == "sudo" or re.match(r"\w+=", word)):
            found[-1].append(word if found[-1] else re.sub(r"^build/(?=warpfold)", "", word))
    return [words for words in found if words]


def is_program(word):
    in_project = re.match(r"(build[\w-]*|tools|bench|tests|fuzz|\.ci)/", word)
    return word in RUN | CHECKED | LAUNCHERS or bool(in_project)


def commands(block):
    """A block's commands, with the output that it shows. There are none in other text."""
    lines = block.text.replace("\\\n", " ").splitlines()
    found = []
    if block.language not in ("", "sh"):
        return found
    if lines[0].startswith("$ "):
        for line in lines:
            if line.startswith("$ "):
                found.append(Command(str(block), line[2:]))
            else:
                found[-1].shown.append(line)
    elif block.language or is_program(re.sub(r"^(sudo |\w+=\S* )*", "", lines[0]).split()[0]):
        found = [Command(str(block), line) for line in lines if line.strip()[:1] not in ("", "#")]
    return found


def quoted_commands(page):
    """Those in running text and in tables, where they may have placeholders."""
    for text in re.findall(r"`([^`\n]+)`", FENCE.sub("", page.read_text())):
        first, _, rest = text.partition(" ")
        if rest and is_program(first):
            yield Command(name_of(page), text)


def shows(output, shown, figures=True):
    """Whether the lines are in the output. An ellipsis stands for anything. Times may differ."""
    wanted = "\n".join(shown)
    if not figures:
        wanted, output = (re.sub(r" *\d[\d.]*", " 0", text) for text in (wanted, output))
    pattern = re.escape(wanted).replace("\\\n…\\\n", "\n(?:.*\n)*?").replace("…", ".*")
    pattern = re.sub(r"(?<=events\\ in\\ ).*", ".*", pattern)
    return bool(re.search(f"(?m)^{pattern}$", output))


def is_excerpt(fragment, source):
    """Whether each line of the fragment is in the source, in order. Comments and spaces aside."""

    def squeezed(text):
        return re.sub(r"//.*|…|[ \t]", "", text)

    rest = squeezed(source).replace("\n", "")
    for line in squeezed(fragment).split():
        _, found, rest = rest.partition(line)
        if not found:
            return False
    return True
