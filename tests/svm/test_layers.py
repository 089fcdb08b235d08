"""The import rules within `svmrates.svm`."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

from svmrates import svm


def collect_imports():
    """Return the modules of `svm` that each of its modules imports, by dotted name."""
    root, graph = Path(svm.__file__).parent, {}
    for file in root.rglob("*.py"):
        *package, name = file.relative_to(root).with_suffix("").parts
        imports = graph[".".join([*package, name]).removesuffix(".__init__")] = set()
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.level:
                assert node.level <= len(package) + 1, f"{file} imports from outside svm."
                parent = package[: len(package) - node.level + 1]
                names = [node.module] if node.module else [alias.name for alias in node.names]
                imports.update(".".join([*parent, name]) for name in names)
    return graph


def test_only_dispatch_imports_solvers_and_solvers_import_no_basis():
    for module, imports in collect_imports().items():
        packages = {name.partition(".")[0] for name in imports}
        if module.startswith("solvers"):
            assert "bases" not in packages, module
        else:
            assert ("solvers" in packages) == (module == "dispatch"), module


def test_imports_have_no_cycle():
    graph = collect_imports()
    assert set(TopologicalSorter(graph).static_order()) == set(graph)
