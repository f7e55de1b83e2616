"""The rules of docs/architecture.md that `lint-imports` does not check."""

import ast
from collections import namedtuple
from graphlib import TopologicalSorter
from pathlib import Path

import marey

SOURCE = Path(marey.__file__).parents[1]
MODULES = {
    ".".join(file.relative_to(SOURCE).with_suffix("").parts).removesuffix(".__init__"): ast.parse(file.read_bytes())
    for file in SOURCE.glob("marey/**/*.py")
}


def imports(module):
    """Each (module, name) that is imported from marey, in functions and for type checkers too."""
    for node in ast.walk(MODULES[module]):
        if isinstance(node, ast.ImportFrom) and node.module in MODULES:
            yield from ((node.module, alias.name) for alias in node.names)


def test_no_modules_import_each_other_in_a_circle():
    needs = {
        module: {f"{home}.{name}" if f"{home}.{name}" in MODULES else home for home, name in imports(module)}
        - {"marey"}
        for module in MODULES
    }
    assert len(list(TopologicalSorter(needs).static_order())) == len(MODULES)


def test_no_module_imports_anothers_private_names():
    private = [(module, name) for module in MODULES for _, name in imports(module) if name[0] == "_" != name[-1]]
    assert private == []


def test_private_attributes_stay_inside_the_package_that_has_them():
    def package(module):
        return module.split(".")[:2][-1]

    def is_own(node):
        return isinstance(node.value, ast.Name) and node.value.id in ("self", "cls")

    owners, uses = {}, set()
    for module, tree in MODULES.items():
        for node in ast.walk(tree):
            if isinstance(node, ast.Attribute) and not is_own(node) and module != "marey.jit.internals":
                uses.add((package(module), node.attr))
            elif isinstance(node, ast.Attribute | ast.FunctionDef | ast.Name):
                name = getattr(node, "attr", None) or getattr(node, "name", None) or node.id
                owners.setdefault(name, set()).add(package(module))
    owners = {name: packages for name, packages in owners.items() if not hasattr(namedtuple("Any", ""), name)}
    foreign = [use for use in uses if use[1][0] == "_" != use[1][-1] and use[0] not in owners.get(use[1], {use[0]})]
    assert foreign == []
