"""Fails if a Rust dependency cannot be shipped under terms compatible with Apache-2.0."""

import json
import re
import subprocess
import sys

PERMISSIVE = {
    "0BSD",
    "Apache-2.0",
    "BSD-2-Clause",
    "BSD-3-Clause",
    "BSL-1.0",
    "CC0-1.0",
    "CDLA-Permissive-2.0",
    "ISC",
    "MIT",
    "MIT-0",
    "Unicode-3.0",
    "Unlicense",
    "WTFPL",
    "Zlib",
    # Copyleft per file: it binds changes to that crate, not programs that use it.
    "MPL-2.0",
}


def is_allowed(expression: str) -> bool:
    """Whether some choice among an SPDX expression's alternatives is wholly permissive."""
    # An exception only ever grants more; a slash is Cargo's old spelling of OR.
    expression = re.sub(r" WITH [\w.-]+", "", expression).replace("/", " OR ")
    while group := re.search(r"\(([^()]*)\)", expression):
        expression = expression.replace(group[0], "MIT" if is_allowed(group[1]) else "refused")
    choices = (choice.split(" AND ") for choice in expression.split(" OR "))
    return any(all(name.strip() in PERMISSIVE for name in choice) for choice in choices)


def main() -> int:
    command = ["cargo", "metadata", "--format-version", "1", "--locked"]
    packages = json.loads(subprocess.check_output(command))["packages"]
    refused = [package for package in packages if not is_allowed(package["license"] or "")]
    for package in refused:
        print(f"{package['name']} {package['version']}: {package['license'] or 'no licence'}")
    print(f"{len(packages) - len(refused)} of {len(packages)} crates have a permitted licence")
    return 1 if refused else 0


if __name__ == "__main__":
    sys.exit(main())
