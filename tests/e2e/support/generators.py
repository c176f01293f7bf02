"""Seeded random input for the property tests."""

from random import Random
from typing import Any

from .documents import Object

# Valid after `key: ` without quotes. Most mean something other than text to some YAML reader.
PLAIN_SCALARS = """
y Y yes Yes YES yEs n N no No NO on On ON oN off Off OFF true True TRUE tRUE false False FALSE
0 -0 +0 00 007 08 09.5 0644 0o17 0O17 0o8 0x1F 0X1f -0x1F +0x1F 0xG 0x 0b101 -0b101 0B1 0b2 0b-1 0b+1
1_000 1__0 _1 1_ 0_7 0x_f
1.0 1.30 1. .5 -.5 +.5 . .. 1.2.3 1e3 1E3 1e+3 1e-3 123e4 1.e3 .5e3 1e e3 1e400 1e-400 1_0.5 ._5 .5_5 0.0 -0.0 0x1p-2
012345678901 10000000 4294967296 9007199254740993 9223372036854775807 9223372036854775808 -9223372036854775809
18446744073709551615 18446744073709551616 123456789012345678901234567890 0.1234567890123456789 1e21 1e-7
12:30 12:30:45 190:20:30.15 -1:30 2024-01-02 2024-1-2 2024-13-45 2001-12-14t21:59:43.10-05:00 2001-12-14T21:59:43Z
inf nan NaN Infinity +inf .iNf nULL None = <> a:b a#b -a --a ?a :a a,b a[0] a{b} a'b a"b a\\b $x ${x} 100m 1Gi 50% é
""".split()

# As text only: unquoted, these are nulls, errors or syntax.
WORDS = [
    *PLAIN_SCALARS,
    *"null Null NULL ~ .inf -.inf .nan --- ... << - ? : # &a *a !a !!str | > |- % @ ` [] {}".split(),
]
FRAGMENTS = [
    *WORDS[::6],
    *[" ", "  ", "\n", "\n", "\n\n", "\t", "\r", "\r\n", ": ", " #", "- ", "'", '"', "\\", "\\n", ",", "word"] * 3,
    *"\x00\x01\x07\x08\x0b\x0c\x1b\x1f\xa0\u200b\u2028\u2029\u3000\ufeff\ufffd世🚀",
    "{{ $labels.instance }}",
    "{{- end }}",
    "\n---\n",
    "\n...\n",
    "long words " * 12,
]
# JSON leaves these as they are, and YAML refuses or folds them.
RARE_CHARACTERS = [*"\x7f\x80\x85\x9f\ufffe\uffff"]


def strings(random: Random, count: int, fragments: list[str]) -> list[str]:
    mixed = ("".join(random.choices(fragments, k=random.randint(1, 6))) for _ in range(count))
    # `${{` starts an expression.
    return [text for text in dict.fromkeys(["", *WORDS, *fragments, *mixed]) if "${{" not in text]


def plain_scalars(random: Random, count: int) -> list[str]:
    """Unquoted scalars that are numbers, or nearly."""
    parts = [*"0011789_.-+eExob:", "00", "f", "12345678901"]
    mixed = ("".join(random.choices(parts, k=random.randint(1, 6))) for _ in range(count))
    return [text for text in dict.fromkeys([*PLAIN_SCALARS, *mixed]) if text != "-" and not text.endswith(":")]


def block_scalar(random: Random) -> str:
    """What follows `key: ` at the top level of a file."""
    lines = ["text", "text ", "  indented", "", "", "  ", "\ttab", "# no comment", "key: value", "- item", "---", "世"]
    explicit = random.choice(["", "2"])
    # Without an indicator, the first line sets the indentation.
    body = ([] if explicit else ["first"]) + random.choices(lines, k=random.randint(0, 5))
    header = random.choice("|>") + explicit + random.choice(["", "-", "+"])
    return header + "\n" + "".join(f"  {line}\n" if line else "\n" for line in body)


def tree(random: Random, depth: int = 3) -> Object:
    """Few keys, so that layers meet often, and with different types."""
    return {key: _value(random, depth - 1) for key in random.sample("abc", random.randint(0, 3))}


def _value(random: Random, depth: int) -> Any:
    roll = random.random()
    if depth > 0 and roll < 0.55:
        return tree(random, depth)
    if depth > 0 and roll < 0.7:
        return [_value(random, depth - 1) for _ in range(random.randint(0, 2))]
    return random.choice([None, None, {}, [], True, False, 0, 1, 2.5, "", "text", "null"])


def version(random: Random) -> str:
    core = ".".join(random.choices("0012", k=3))
    return random.choice(["", "", "v"]) + core + random.choice([""] * 6 + ["-rc.1", "-alpha", "-0", "+build"])


def constraint(random: Random) -> str:
    """Mostly valid. One in five has a character added or removed."""

    def bound() -> str:
        core = ".".join(random.choices("00011122xX*", k=random.choice([1, 2, 3, 3])))
        return random.choice(["", "", "", "v"]) + core + random.choice([""] * 8 + ["-0", "-rc.1", "+build"])

    def term() -> str:
        if random.random() < 0.1:
            return f"{bound()} - {bound()}"
        operator = random.choice(["", "=", "!=", ">", "<", ">=", "=>", "<=", "=<", "~", "~>", "^"])
        return operator + random.choice(["", "", " "]) + bound()

    def all_of() -> str:
        return random.choice([" ", ",", ", "]).join(term() for _ in range(random.choice([1, 1, 2])))

    text = random.choice([" || ", "||"]).join(all_of() for _ in range(random.choice([1, 1, 1, 2])))
    if random.random() < 0.2:
        at = random.randrange(len(text) + 1)
        return random.choice([text[:at] + random.choice(" ,.|-+=<~v0a") + text[at:], text[:at] + text[at + 1 :]])
    return text
