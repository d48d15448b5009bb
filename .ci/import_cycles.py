#!/usr/bin/env python3
"""Fails if two top-level modules of a crate import each other, directly or in a circle.

Usage: import_cycles.py CRATE_FOLDER...

A name that the crate's root re-exports counts as the module that it comes from. What the root
defines itself counts as a module too. A re-export is not an import.
"""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

ROOT = "(root)"
COMMENT_OR_STRING = re.compile(
    r"""//[^\n]*|r(#+)".*?"\1|'(?:\\.|[^\\'])'|"(?:\\.|[^\\"])*\"""", re.DOTALL
)
INLINE_TESTS = re.compile(r"#\[cfg\(test\)\]\s*mod \w+ \{.*", re.DOTALL)
RE_EXPORT = re.compile(r"^pub(?:\(crate\))? use (?:crate::)?(\w+)::([^;]+);", re.MULTILINE)

# For each module, the modules that it imports, with one file that does so.
Imports = dict[str, dict[str, Path]]


def code_of(file: Path) -> str:
    """The text of a file, without its comments, strings and inline tests."""
    return INLINE_TESTS.sub("", COMMENT_OR_STRING.sub("", file.read_text(encoding="utf-8")))


def first_names(code: str, prefix: str) -> Iterator[str]:
    """The name after each `prefix`, or the first name of each path in the braces after it."""
    for found in re.finditer(rf"(?<![\w:]){prefix}(\w+|\{{)", code):
        if found[1] != "{":
            yield found[1]
            continue
        depth = 1
        is_first = True
        for token in re.finditer(r"\w+|[{},]", code[found.end() :]):
            if token[0] == "{":
                depth += 1
            elif token[0] == "}":
                depth -= 1
            elif token[0] == ",":
                is_first = depth == 1
            elif is_first:
                is_first = False
                yield token[0]
            if depth == 0:
                break


def imports_of(source: Path) -> Imports:
    root = source / "lib.rs" if (source / "lib.rs").exists() else source / "main.rs"
    root_code = code_of(root)
    modules = re.findall(r"\bmod (\w+);", root_code)
    homes = {module: module for module in modules}
    for origin, names in RE_EXPORT.findall(root_code):
        homes |= {name: origin for name in re.findall(r"\w+", names) if name not in modules}

    own_code = RE_EXPORT.sub("", root_code)
    used_by_root = {homes[name] for name in re.findall(r"\b\w+", own_code) if name in homes}
    mentioned = re.sub(r"\bmod \w+;", "", own_code)
    imports: Imports = {ROOT: {}}
    for module in used_by_root:
        names = [name for name, home in homes.items() if home == module and name != module]
        if re.search("|".join([rf"\b{module}::", *(rf"\b{it}\b" for it in names)]), mentioned):
            imports[ROOT][module] = root

    for module in modules:
        imports[module] = {}
        for file in [*source.glob(f"{module}.rs"), *sorted(source.glob(f"{module}/**/*.rs"))]:
            depth = len(file.relative_to(source).parts) - (file.name == "mod.rs")
            code = code_of(file)
            for name in [*first_names(code, "crate::"), *first_names(code, "super::" * depth)]:
                imported = homes.get(name, ROOT)
                if imported != module:
                    imports[module].setdefault(imported, file)
    return imports


def main() -> int:
    status = 0
    for crate in sys.argv[1:]:
        imports = imports_of(Path(crate) / "src")
        try:
            TopologicalSorter(imports).prepare()
        except CycleError as error:
            status = 1
            print(f"{crate}: these modules import each other in a circle.")
            for user, used in pairwise(reversed(error.args[1])):
                print(f"  {user} imports {used}, in {imports[user][used]}")
    return status


if __name__ == "__main__":
    sys.exit(main())
