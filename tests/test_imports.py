"""Imports run one way."""

import ast
import graphlib

from primeowl.work.kinds import KINDS
from tests.harness import ROOT

PACKAGE = ROOT / "primeowl"

# A part imports only itself and the layers below it.
LAYERS = [
    {"__main__", "__init__"},
    {"cli"},
    {"api", "primenet"},
    {"queue"},
    {"work"},
    {"runner"},
    {"files"},
    {"engine"},
    {"device"},
    {"transform", "system"},
    {"core"},
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}


def imports_by_module() -> dict[str, set[str]]:
    modules = {}
    for path in PACKAGE.rglob("*.py"):
        names = set()
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                names |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, f"{path} has a relative import"
                names |= {f"{node.module}.{alias.name}" for alias in node.names}
        modules[".".join(path.relative_to(ROOT).with_suffix("").parts)] = names
    return modules


IMPORTS = imports_by_module()
OWN = [(module, name) for module, names in IMPORTS.items() for name in names if name.startswith("primeowl.")]


def part(name: str) -> str:
    return name.split(".")[1]


def test_imports_go_down_the_layers():
    assert {part(module) for module in IMPORTS} <= DEPTH.keys()
    upward = [(module, name) for module, name in OWN if DEPTH[part(name)] <= DEPTH[part(module)]]
    assert [(module, name) for module, name in upward if part(name) != part(module)] == []


def test_no_cycles():
    graph = {module: {name.rpartition(".")[0] for name in names} for module, names in IMPORTS.items()}
    graphlib.TopologicalSorter(graph).prepare()


def test_tests_of_primality_know_only_the_engines_interface():
    users = [(module, name) for module, name in OWN if part(module) in ("queue", "work", "runner", "files")]
    below = [(module, name) for module, name in users if part(name) in ("engine", "device", "transform")]
    assert [(module, name) for module, name in below if not name.startswith("primeowl.engine.api.")] == []


def test_only_a_kinds_own_folder_and_the_list_of_kinds_know_it():
    """Apart from the API and the commands, which offer some kinds by name."""
    kinds = {kind.__module__.rpartition(".")[0] + "." for kind in KINDS}
    users = [(module, name) for module, name in OWN if module not in ("primeowl.api", "primeowl.cli.commands")]
    strangers = {module for module, name in users for kind in kinds if kind in name and kind not in module}
    assert strangers == {"primeowl.work.kinds"}


def test_only_the_device_and_the_engine_import_opencl():
    users = {part(module) for module, names in IMPORTS.items() if any(name.startswith("pyopencl") for name in names)}
    assert users <= {"device", "engine"}
