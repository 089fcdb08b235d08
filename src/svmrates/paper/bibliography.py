"""Author-year citations from references.bib, as Markdown."""

import re

lazy from pybtex.database import parse_file

from ..report.formatting import format_list
from ..report.markup import encode_raw, escape_text
from ..tex import TEMPLATE_DIRECTORY

BIBTEX_PATH = TEMPLATE_DIRECTORY / "paper" / "references.bib"


class Bibliography:
    def __init__(self) -> None:
        self.cited_keys: set[str] = set()
        self._entries = parse_file(BIBTEX_PATH, "bibtex", encoding="utf-8").entries

    def cite(self, key: str, parenthetical: bool = False) -> str:
        """Return a link to the work `key`, and add that work to the references."""
        self.cited_keys.add(key)
        names = [person.last_names[0] for person in self._entries[key].persons["author"]]
        text = f"{names[0]} et al." if len(names) > 2 else format_list(names)
        year = self._entries[key].fields["year"]
        return f"([{text}, {year}](#{key}))" if parenthetical else f"[{text} ({year})](#{key})"

    def format_reference(self, key: str) -> str:
        entry, fields, authors = self._entries[key], {}, []
        for name, value in entry.fields.items():
            fields[name] = re.sub("[{}]", "", value).replace("--", "\N{EN DASH}")
        for person in entry.persons["author"]:
            initials = "-".join(f"{part[0]}." for part in person.first_names[0].split("-"))
            authors.append(f"{initials} {person.last_names[0]}")
        parts = [f"{format_list(authors)} ({fields['year']})", escape_text(fields["title"])]
        if "journal" in fields:
            parts.append(f"*{fields['journal']}* {fields['volume']}, {fields['pages']}")
        if "booktitle" in fields:
            parts.append(f"In *{fields['booktitle']}*")
        if "eprint" in fields:
            parts.append(f"[arXiv:{fields['eprint']}](https://arxiv.org/abs/{fields['eprint']})")
        start = encode_raw(f'<small id="{key}">', rf"\reference{{{key}}}{{")
        return start + ". ".join(parts) + "." + encode_raw("</small>", "}")
