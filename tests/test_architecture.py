"""The source keeps the shape that docs/reference/architecture.md describes."""

import ast
import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parent.parent
SOURCE = ROOT / "src" / "ctxwatch"
PAGE = (ROOT / "docs" / "reference" / "architecture.md").read_text(encoding="utf-8")
MODULES = {
    path.relative_to(SOURCE): ast.parse(path.read_text(encoding="utf-8")) for path in SOURCE.rglob("*.py")
}


def public_classes(module):
    return [node for node in module.body if isinstance(node, ast.ClassDef) and not node.name.startswith("_")]


def test_no_two_public_classes_outside_the_agents_share_a_name():
    outside = [module for path, module in MODULES.items() if path.parts[0] != "agents"]
    counts = Counter(node.name for module in outside for node in public_classes(module))
    assert [name for name, count in counts.items() if count > 1] == []


def test_every_module_and_public_class_has_a_docstring():
    assert [
        (str(path), getattr(node, "name", ""))
        for path, module in MODULES.items()
        for node in (module, *public_classes(module))
        if not ast.get_docstring(node)
    ] == []


def test_every_path_on_the_page_or_in_a_modules_docstring_exists():
    texts = [PAGE, *(ast.get_docstring(module) for module in MODULES.values())]
    paths = set(re.findall(r"`(\w+/(?:[\w/]*\.py|[\w/]*/)?)`", " ".join(texts))) - {"logic/", "text/"}
    assert len(paths) > 50
    assert [path for path in paths if not (SOURCE / path).exists() and not (ROOT / path).exists()] == []
