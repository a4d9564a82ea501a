"""Writes the man page and the shell completions from what lull itself prints, so that they
cannot drift from its options.

Usage: manual.py LULL FOLDER
"""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

# lull lists the values of these when it is given a wrong one.
CHOICES = {"VIEW", "FORMAT", "CLOCK"}
OPTION = re.compile(r" +(?:(-\w), )?(--[\w-]+)(?:=(\S+))? +(.*)")


class Option(NamedTuple):
    names: list[str]
    value: str
    help: str
    choices: str


class Command(NamedTuple):
    name: str
    summary: str
    usage: str
    about: str
    options: list[Option]
    examples: list[str]

    @property
    def takes_jvms(self) -> bool:
        return "JVM" in self.usage


def say(*arguments: str) -> str:
    unwrapped = os.environ | {"ARGP_HELP_FMT": "rmargin=2000,no-dup-args-note", "LC_ALL": "C"}
    return subprocess.run([sys.argv[1], *arguments], stdout=subprocess.PIPE, env=unwrapped,
                          stderr=subprocess.STDOUT, text=True).stdout


def read_option(command: str, line: str) -> Option:
    match = OPTION.fullmatch(line) or sys.exit(f"lull {command} --help has an odd line: {line}")
    letter, name, value, text = match.groups("")
    choices = say(command, f"{name}=?").partition("one of ")[2] if value in CHOICES else ""
    if value in CHOICES and not choices:
        sys.exit(f"lull {command} does not list the values of {name}")
    return Option([letter, name] if letter else [name], value, text,
                  choices.strip().replace(",", ""))


def read_command(name: str, summary: str) -> Command:
    head, _, examples = say(name, "--help").partition("Examples:\n")
    usage, about, *lines = head.splitlines()
    options = [read_option(name, line) for line in lines if line.lstrip().startswith("-")]
    return Command(name, summary, usage.removeprefix("Usage: "), about, options,
                   [line.strip() for line in examples.splitlines()])


def roff(text: str) -> str:
    for plain, escaped in ("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"), ("^", r"\(ha"), \
            ("~", r"\(ti"):
        text = text.replace(plain, escaped)
    return r"\&" * text.startswith(".") + text


def man_page(overview: str, commands: list[Command]) -> list[str]:
    usage, about, *_ = overview.splitlines()
    jvm = re.findall(r"^JVM is .*", overview, re.M)[0]
    statuses = " ".join(overview.partition("Exit status:")[2].split())
    lines = [f'.TH LULL 1 "" "{say("--version").strip()}"', ".nh", ".ad l", ".SH NAME",
             r"lull \- heap profiler for HotSpot JVMs that never pauses them", ".SH SYNOPSIS",
             roff(usage.removeprefix("Usage: ")), ".br", roff("lull --help | --version"),
             ".SH DESCRIPTION", roff(about), roff(jvm), ".SH COMMANDS"]
    for command in commands:
        lines += [f".SS {roff(command.usage)}", roff(command.about)]
        for option in command.options:
            value = rf" \fI{option.value}\fR" if option.value else ""
            lines += [".TP", rf"\fB{roff(', '.join(option.names))}\fR{value}", roff(option.help)]
        lines += [".PP", "Examples:", ".RS", ".nf", *map(roff, command.examples), ".fi", ".RE"]
    return lines + [".SH EXIT STATUS", roff(statuses), ".SH SEE ALSO",
                    "The folder docs of the source, which the package puts in /usr/share/doc/lull."]


def bash_value(option: Option) -> str:
    if option.choices:
        return f'words="{option.choices}"'
    return {"FILE": "kind=-f", "DIR": "kind=-d", "PID": "words=$(pgrep -x java)"}.get(
        option.value, ":")


def bash(commands: list[Command]) -> list[str]:
    names = " ".join(command.name for command in commands)
    lines = ["_lull() {", "\tlocal word=$2 before=$3 words= kind=",
             "\t# Bash makes three words of --by=class.",
             "\t[[ $before == = ]] && before=${COMP_WORDS[COMP_CWORD - 2]}",
             '\tcase "${COMP_WORDS[1]} $before $word" in',
             f'\t*" $1 "*) words="{names} --help --version" ;;']
    for command in commands:
        for option in command.options:
            patterns = " | ".join(f'"{command.name} {name} "*' for name in option.names)
            lines += [f"\t{patterns}) {bash_value(option)} ;;"] * bool(option.value)
        options = " ".join(option.names[-1] for option in command.options)
        operand = "words=$(pgrep -x java)" if command.takes_jvms else "kind=-f"
        lines += [f'\t"{command.name} "*" -"*) words="{options}" ;;',
                  f'\t"{command.name} "*) {operand} ;;']
    return lines + ["\tesac", '\tmapfile -t COMPREPLY < <(compgen $kind -W "$words" -- "$word")',
                    "}", "complete -o filenames -F _lull lull"]


def zsh_quoted(text: str) -> str:
    return "'" + text.replace("'", r"'\''") + "'"


def zsh_option(option: Option, name: str) -> str:
    text = re.sub(r"([][:\\])", r"\\\1", option.help)
    if not option.value:
        return zsh_quoted(f"{name}[{text}]")
    action = f"({option.choices})" if option.choices else {
        "FILE": "_files", "DIR": "_files -/", "PID": "_lull_jvms"}.get(option.value, " ")
    joint = "=" if name.startswith("--") else "+"
    return zsh_quoted(f"{name}{joint}[{text}]:{option.value.replace(':', ' ')}:{action}")


def zsh(commands: list[Command]) -> list[str]:
    summaries = " ".join(zsh_quoted(f"{each.name}:{each.summary}") for each in commands)
    lines = ["#compdef lull", '_lull_jvms() { compadd "$@" -- $(pgrep -x java) }',
             f"local -a lull_commands=({summaries})", "if ((CURRENT == 2)); then",
             "\t_describe command lull_commands", "\treturn", "fi", "shift words", "((CURRENT--))",
             "case $words[1] in"]
    for command in commands:
        specs = [zsh_option(option, name) for option in command.options for name in option.names]
        operand = "'*:JVM:_lull_jvms'" if command.takes_jvms else "'*:file:_files'"
        lines.append(" \\\n\t".join([f"{command.name}) _arguments", *specs, f"{operand} ;;"]))
    return lines + ["esac"]


def main() -> None:
    overview, folder = say("--help"), Path(sys.argv[2])
    table = overview.partition("Commands:\n")[2].partition("\n\n")[0]
    commands = [read_command(*row.split(maxsplit=1)) for row in table.splitlines()]
    if not commands:
        sys.exit(f"lull --help lists no commands: {overview}")
    folder.mkdir(parents=True, exist_ok=True)
    for name, lines in {"lull.1": man_page(overview, commands), "lull.bash": bash(commands),
                        "_lull": zsh(commands)}.items():
        (folder / name).write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
