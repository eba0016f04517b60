"""Imports run one way."""

import ast
import graphlib
from pathlib import Path

import sksurv_lite

ROOT = Path(sksurv_lite.__file__).parent
# A module may import from its own package, and from those on earlier lines.
LAYERS = """
_core
_data
_risk
_losses
_solvers
_curves
base _report
_wrapper
_regression
datasets
metrics
model_selection
nonparametric cox parametric forest
boosting
competing
ensemble
stats inspection
plot
__init__
demo
"""
HEIGHT = {name: k for k, line in enumerate(LAYERS.splitlines()) for name in line.split()}
PLOT_OF_A_REPORT = ("stats._assumptions", "plot")
HOME_OF_OLD_PICKLES = ("_core.wrapper", "_wrapper")


def target(package, name):
    """Return the module that `from package import name`, or `import name`, loads."""
    whole = name if package is None else f"{package}.{name}"
    is_module = ROOT.parent.joinpath(*whole.split(".")).with_suffix(".py").exists()
    return whole if package is None or is_module else package


def imports():
    """Yield the importing module, the imported one, and whether the import is at the top level."""
    for path in ROOT.rglob("*.py"):
        tree = ast.parse(path.read_text())
        module = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom | ast.Import):
                assert not getattr(node, "level", 0), f"{module} has a relative import"
                names = [target(getattr(node, "module", None), n.name) for n in node.names]
                for package, _, rest in (name.partition(".") for name in names):
                    if package == "sksurv_lite":
                        yield module, rest or "__init__", node in tree.body


EDGES = [edge for edge in imports() if edge[:2] not in (PLOT_OF_A_REPORT, HOME_OF_OLD_PICKLES)]


def test_imports_go_down_the_layers():
    packages = {(a.split(".")[0], b.split(".")[0]) for a, b, _ in EDGES}
    assert len(packages) > 50
    assert {(a, b) for a, b in packages if a != b and HEIGHT[a] <= HEIGHT[b]} == set()


def test_no_import_hides_in_a_function_or_a_condition():
    assert [edge for edge in EDGES if not edge[2]] == []


def test_modules_form_no_circle():
    sorter = graphlib.TopologicalSorter()
    for module, imported, _ in EDGES:
        sorter.add(module, imported)
    assert len(list(sorter.static_order())) > 50
