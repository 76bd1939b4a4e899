"""Checks that dependencies point one way: tools -> core -> sdk <- plugins.

Each check returns its findings as sentences. Tests are exempt, since they may join layers.
"""

import re
import subprocess
from pathlib import Path

from translation_units import Unit, parts_of

ALLOWED_FOLDERS = {
    "sdk": ("sdk",),
    "plugins": ("plugins", "sdk"),
    "core": ("core", "sdk"),
    "python": ("python", "core/include", "sdk/include"),
    "examples": ("examples", "core/include", "sdk/include"),
    "tools": ("tools", "core/include", "sdk/include"),
}
# These tools build graphs or host plugins, which the apps' API cannot, and so may include the
# core's headers.
CORE_USERS = ("tools/conform", "tools/helper", "tools/quantize")
CORE_ONLY_INCLUDE = re.compile(r'^\s*#\s*include\s*[<"]((?:oneapi/)?tbb|spdlog)\b', re.MULTILINE)
CORE_ONLY_LIBRARY = re.compile(r"\(NEEDED\).*\[(lib(?:tenon\.|tbb|spdlog)[^\]]*)\]")
STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)


def layer_of(path: Path, root: Path) -> str | None:
    """The layer's folder name, or None for tests and for files in no layer."""
    if not path.is_relative_to(root):
        return None
    parts = path.relative_to(root).parts
    is_test = "tests" in parts or path.stem.endswith("_test")
    return parts[0] if parts[0] in ALLOWED_FOLDERS and not is_test else None


def check_includes(unit: Unit, root: Path) -> list[str]:
    source, *others = parts_of(unit.source)
    layer = layer_of(source, root)
    if layer is None:
        return []
    allowed = ALLOWED_FOLDERS[layer]
    if any(source.is_relative_to(root / folder) for folder in CORE_USERS):
        allowed += ("core",)
    culprit = f"{source.relative_to(root)}{' or a file beside it' if others else ''}"
    return [
        f"{culprit} includes {header.relative_to(root)}, "
        f"but {layer}/ may include only from {', '.join(allowed)}"
        for header in sorted(unit.headers or ())
        if layer_of(header, root)
        and not any(header.is_relative_to(root / folder) for folder in allowed)
    ]


def check_text(path: Path, root: Path) -> list[str]:
    layer = layer_of(path, root)
    if layer is None:
        return []
    name = path.relative_to(root)
    code = STRING_OR_COMMENT.sub(r"\1", path.read_text())
    if layer != "core":
        return [
            f"{name} includes {library}, which only core/ may use"
            for library in CORE_ONLY_INCLUDE.findall(code)
        ]
    plugins = {folder.name for folder in root.glob("plugins/*/")} - {"common", "reference"}
    # A folder of plugins may be named after a class of device, which the core does know.
    return [
        f"{name} names the plugin {plugin}, but the core may know only reference"
        for plugin in sorted(plugins - {"cpu", "gpu", "npu"})
        if re.search(rf"(?<![a-z0-9]){plugin}(?![a-z0-9])", code)
    ]


def check_plugin_library(library: Path) -> list[str]:
    headers = subprocess.check_output(["readelf", "--dynamic", library], text=True)
    findings = [
        f"{library.name} links {needed}, which a plugin may not"
        for needed in CORE_ONLY_LIBRARY.findall(headers)
    ]
    listing = ["nm", "--dynamic", "--defined-only", "--format=just-symbols", str(library)]
    symbols = subprocess.check_output(listing, text=True).split()
    if len(symbols) != 1:
        findings.append(
            f"{library.name} exports {len(symbols)} symbols instead of its entry point alone: "
            + " ".join(symbols[:10])
        )
    return findings
