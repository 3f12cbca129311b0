"""A public class name means one thing."""

import ast
from collections import Counter
from pathlib import Path

import kinevox

PACKAGE = Path(kinevox.__file__).parent


def top_level(folder, kind):
    modules = (ast.parse(path.read_bytes()) for path in folder.rglob("*.py"))
    return [node for module in modules for node in module.body if isinstance(node, kind)]


def test_no_two_classes_or_command_line_aliases_share_a_public_name():
    names = [node.name for node in top_level(PACKAGE, ast.ClassDef)]
    names += [ast.unparse(node.targets[0]) for node in top_level(PACKAGE / "cli", ast.Assign)]
    assert [name for name, count in Counter(names).items() if count > 1 and name[0].isupper()] == []
