"""Reads the manual's pages, and checks their links and command lines without running any example."""

import re
import subprocess
from collections import Counter
from dataclasses import dataclass

FENCE = re.compile(r"^```(\w*)\n(.*?)^```$", re.M | re.S)
FLAG = re.compile(r"(?<![\w*-])--?[a-z][\w-]*")


@dataclass
class Block:
    where: str
    language: str
    text: str


class Page:
    def __init__(self, path, root):
        self.path, self.name = path, str(path.relative_to(root))
        text = path.read_text(encoding="utf-8")
        self.blocks = [Block(self.at(text, fence), fence[1], fence[2]) for fence in FENCE.finditer(text)]
        self.prose = FENCE.sub(lambda fence: "\n" * fence[0].count("\n"), text)

    def at(self, text, match):
        line = text.count("\n", 0, match.start()) + 1
        return f"{self.name}:{line}"

    def anchors(self):
        """As GitHub makes them."""
        headings = re.findall(r"^#+ (.*)", self.prose, re.M)
        slugs = Counter(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)
        return {f"{slug}-{i}" if i else slug for slug, count in slugs.items() for i in range(count)}

    def code(self):
        """Yields the place and text of each line of shell, indented line and span of code."""
        for block in self.blocks:
            if block.language == "sh":
                yield from ((block.where, line) for line in block.text.splitlines())
        for match in re.finditer(r"^    (\S.*)|`([^`]+)`", self.prose, re.M):
            yield self.at(self.prose, match), " ".join((match[1] or match[2]).split())


def broken_links(page, root):
    without_code = re.sub(r"`[^`]+`", lambda span: "\n" * span[0].count("\n"), page.prose)
    for link in re.finditer(r"\]\((?!\w+:)([^)#]*)(?:#([^)]*))?\)", without_code):
        target = (page.path.parent / link[1]).resolve() if link[1] else page.path
        if not target.exists():
            yield f"{page.at(without_code, link)}: there is no file {link[1]}"
        elif link[2] and link[2] not in Page(target, root).anchors():
            yield f"{page.at(without_code, link)}: {target.name} has no heading #{link[2]}"


def flags_by_command(program):
    def listing(*command):
        text = subprocess.check_output([program, *command, "--help"], text=True)
        return [line for line in text.splitlines() if re.match(r"  \S", line)]

    names = [re.match(r"  ([a-z]+(?: [a-z]+)?)", line)[1] for line in listing()]
    heads = {
        name: [re.match(r"  (-\w \[ \S+|\S+)", line)[1] for line in listing(*name.split())] for name in names
    }
    return {name: set(FLAG.findall(" ".join(lines))) for name, lines in heads.items()}


def wrong_command_lines(page, commands):
    groups = {name.split()[0] for name in commands}
    for where, code in page.code():
        # Prose also says `warm --from`, without the program.
        if code.split(" ")[0] in groups and " -" in code:
            code = f"autotune {code}"
        for call in re.finditer(r"(--[a-z]+ )?(?<![\w.-])(?:autotune|scripts/run) ([a-z][^#|&;)]*)", code):
            if call[1]:  # The value of another program's flag, as in `pkg-config --libs autotune`.
                continue
            words = call[2].split()
            name = " ".join(words[:2]) if " ".join(words[:2]) in commands else words[0]
            if name in commands:
                for flag in sorted(set(FLAG.findall(call[2])) - commands[name]):
                    yield f"{where}: `{name}` has no flag {flag}"
            elif name not in groups or (len(words) > 1 and words[1].islower()):
                yield f"{where}: `autotune {call[2].strip()}` is no command"


def undocumented(reference, commands):
    text = reference.path.read_text(encoding="utf-8")
    for name, flags in commands.items():
        if f"`{name}" not in text:
            yield f"{reference.name} lacks the command `{name}`"
        for flag in sorted(flags - set(FLAG.findall(text))):
            if flag.startswith("--"):
                yield f"{reference.name} lacks the flag {flag} of `{name}`"
