"""The rules of docs/architecture.md, checked on the syntax trees of the source."""

import ast
import re
import subprocess
import sys
from pathlib import Path

from svmrates.distributions import DataSource
from svmrates.families import REGRESSION_FAMILIES, WORST_CASE_FAMILIES, Family
from svmrates.files import PACKAGE_DIRECTORY, RESOURCE_DIRECTORY
from svmrates.learners import LEARNERS
from svmrates.metrics import METRICS
from svmrates.samples import SAMPLES
from svmrates.study.configuration import Configuration
from svmrates.study.specs import DISTRIBUTION_KINDS

TREES = {
    ".".join(path.relative_to(PACKAGE_DIRECTORY).with_suffix("").parts): ast.parse(
        path.read_bytes()
    )
    for path in sorted(PACKAGE_DIRECTORY.rglob("*.py"))
}
TEMPLATES = sorted((RESOURCE_DIRECTORY / "reports" / "templates").glob("*.*"))
TYPE_TESTS = "isinstance", "issubclass"
FUNCTION_NODES = ast.FunctionDef, ast.AsyncFunctionDef

DEPENDENCIES = {
    "theory": "",
    "files": "",
    "hashing": "",
    "parallel": "",
    "ownership": "files hashing",
    "tex": "files",
    "svm": "",
    "estimator": "svm",
    "distributions": "theory svm",
    "neighbours": "distributions",
    "samples": "distributions",
    "metrics": "samples",
    "learners": "samples",
    "certificates": "theory files",
    "families": "metrics learners certificates",
    "analysis": "theory ownership",
    "certificates.results": "certificates analysis distributions",
    "report": "analysis tex certificates parallel",
    "paper.catalogue": "",
    "paper.rows": "report",
    "paper": "paper.catalogue paper.rows",
    "study": "families analysis paper.catalogue",
    "execution": "study tex parallel",
    "paper.checks": "execution paper",
    "api": "execution paper",
    "rate_command": "study",
    "cli": "execution paper certificates.results rate_command",
    "__init__": "api estimator",
    "__main__": "cli",
}
"""Each layer may import the earlier layers that it lists, and all that those may import."""

ENGINE = ("samples", "metrics", "learners", "families", "study", "execution")
READERS = ("analysis", "report")

REGISTRIES = {
    "metrics": [*map(type, METRICS.values())],
    "learners": [*LEARNERS.values()],
    "samples": [*SAMPLES.values()],
    "families": [*WORST_CASE_FAMILIES, *REGRESSION_FAMILIES],
}
ALLOWED_COMPARISONS = {
    # A learner declares the kinds of sample that it can be fitted to, and so tells them apart.
    "learners": {"PointSample", "CountSample", "AtomSample"},
    # Coupled lattices exist for counts alone.
    "execution.lattice_check": {"CountSample"},
    # These are values of a study's key `sampling`.
    "execution.sampling_choice": {"'points'", "'counts'"},
    # These are values of the SVM's key `kernel`.
    "study.specs": {"'gaussian'", "'matern'"},
}
SOURCE_TYPE_TESTS = {
    # These choose a class of sample, an estimator of the risk, and points or counts.
    "samples.__init__": {"Dataset"},
    "metrics.dispatch": {"Dataset", "Distribution", "AtomicDistribution"},
    "execution.sampling_choice": {"Distribution", "AtomicDistribution"},
    # These ask whether eta is known.
    "study.assumptions": {"Distribution"},
    "study.configuration.base": {"Distribution"},
    # Older formats name the built-in families differently.
    "execution.replay": {"WorstCaseConfiguration"},
}
"""The only branches on the kind of data, outside `distributions` and `families`."""
DATASET_KEY_READERS = {
    *("study.schema", "study.configuration.dataset"),
    *("analysis.manifest", "analysis.forecast_summary", "report.definitions"),
}
"""They define or print the key `dataset`. Other modules ask a configuration's interface."""

VERBS = frozenset(
    """abbreviate accepts add advance allocate annotate append apply approximate assign attach
    attribute bin bind bisect bootstrap broadcast build call can cap check choose cite claim
    clamp clear clip close coarsen collect compact compare compile compose compress compute
    concatenate construct contains contract convert copy correct count couple couples create
    cycle decode decompose define describe deserialize differentiate disable discretize draw
    drop embed emit encode escape estimate evaluate execute exit expand explain exponentiate
    extend extract extrapolate factor filter find fingerprint fit follow force format generate
    get group guard guess has hash import increment index infer initialize inspect install
    instantiate interpolate invert is isolate iterate join judge limit linearize link list load
    map match maximize measure merge migrate minimize multiply name needs normalize observe open
    pack pair parse plan plot precondition predict prefers prefetch prefix preload prepare
    preserve print probe prune raise reaches read receives record redraw reduce refine refresh
    register reindex remove render repeat replay require resample resolve restrict round run
    sample save scale scan scatter search select serialize serve set shows shuffle size sleep
    smooth slice solve split spread stage start stop store strip suggest sum summarise sync
    tabulate take time trace transform translate try unload update validate verify view walk warm
    warp weigh widen wrap write""".split()  # noqa: SIM905
)
CONVENTIONAL_PREFIXES = {"from", "for", "to", "with", "on"}
"""Python's own conventions for alternative constructors, conversions, copies and callbacks."""
PUBLIC_NAMES = {"f_rho", "quantile", "place", "variant", "value", "pull", "curvature", "regression"}
PUBLIC_NAMES |= {"figure", "signed_power"}
"""The manual or a shipped example shows these."""
PROTOCOL_NAMES = {"decision_function", "dot", "main"}


def is_within(module, *packages):
    return any(f"{module}.".startswith(f"{package}.") for package in packages)


def get_layer(module):
    return max((layer for layer in DEPENDENCIES if is_within(module, layer)), key=len)


def list_imports(module):
    """Return the dotted names of all that `module` imports from svmrates."""
    names = []
    for node in ast.walk(TREES[module]):
        if isinstance(node, ast.Import | ast.ImportFrom):
            level = getattr(node, "level", 0)
            parents = ["svmrates", *module.split(".")[:-level]] if level else []
            parents += filter(None, [getattr(node, "module", None)])
            names += [".".join([*parents, alias.name]) for alias in node.names]
    return [name.removeprefix("svmrates.") for name in names if name.startswith("svmrates.")]


def iterate_nodes(*node_types):
    for module, tree in TREES.items():
        yield from ((module, node) for node in ast.walk(tree) if isinstance(node, node_types))


def list_words(node):
    """Return the identifiers in `node`, and its string literals in quotes."""
    return set(re.findall(r"'[^']*'|\w+", ast.unparse(node)))


def is_comparison(node):
    """Return whether `node`, a comparison, a pattern or a call, compares values or types."""
    return not isinstance(node, ast.Call) or getattr(node.func, "id", "") in TYPE_TESTS


def list_subclass_names(base):
    return {
        name for cls in base.__subclasses__() for name in (cls.__name__, *list_subclass_names(cls))
    }


def test_imports_follow_the_layers():
    allowed = {}
    for layer, dependencies in DEPENDENCIES.items():
        allowed[layer] = {layer}.union(*(allowed[name] for name in dependencies.split()))
    allowed["samples"].remove("svm")  # A sample holds data and knows no kernel.
    allowed["execution"].add("paper.rows")  # It selects the configurations to illustrate.
    violations = [
        (module, name)
        for module in TREES
        for name in list_imports(module)
        if get_layer(name) not in allowed[get_layer(module)]
    ]
    assert violations == []


def test_no_function_contains_an_import():
    violations = [
        (module, function.name)
        for module, function in iterate_nodes(*FUNCTION_NODES)
        if any(isinstance(node, ast.Import | ast.ImportFrom) for node in ast.walk(function))
    ]
    assert violations == []


def test_only_a_registrys_own_package_compares_the_names_or_classes_of_its_entries():
    """The default metric may be compared by identity: published claims are about it alone."""
    compared = set()
    for module, node in iterate_nodes(ast.Compare, ast.Call, ast.pattern):
        if is_comparison(node) and not is_within(module, "paper"):
            compared |= {(module, word) for word in list_words(node)}
    for package, classes in REGISTRIES.items():
        names = {name for cls in classes for name in (repr(cls.name), cls.__name__)}
        violations = {
            (module, word)
            for module, word in compared
            if word in names and not is_within(module, package, "svm", "estimator")
            if not any(
                word in words for p, words in ALLOWED_COMPARISONS.items() if is_within(module, p)
            )
        }
        assert violations == set()


def test_only_the_dispatchers_branch_on_the_kind_of_data():
    """An assertion is no branch: it narrows a type."""
    names = set().union(*map(list_subclass_names, (DataSource, Family, Configuration)))
    names |= set(map(repr, (*DISTRIBUTION_KINDS, "dataset")))
    assertions = {node.test for _, node in iterate_nodes(ast.Assert)}
    asserted = {child for test in assertions for child in ast.walk(test)}
    branches = {}
    for module, node in iterate_nodes(ast.Compare, ast.Call, ast.pattern):
        is_branch = is_comparison(node) and node not in asserted
        if is_branch and is_within(module, *ENGINE, *READERS) and not is_within(module, "families"):
            branches.setdefault(module, set()).update(list_words(node) & names)
    assert {module: words for module, words in branches.items() if words} == SOURCE_TYPE_TESTS


def test_few_modules_know_of_data_sets():
    readers = {module for module, node in iterate_nodes(ast.Attribute) if node.attr == "dataset"}
    assert readers == DATASET_KEY_READERS
    for module in (module for module in TREES if is_within(module, "execution")):
        assert "dataset" not in ast.unparse(TREES[module]).lower(), module


def test_the_analysis_and_the_report_name_no_metric_and_no_family():
    names = {*METRICS, "worst_case", *(family.name for family in WORST_CASE_FAMILIES)}
    for module, node in iterate_nodes(ast.Constant):
        assert not (is_within(module, *READERS) and node.value in names), module
    for path in TEMPLATES:
        assert not names & set(re.findall(r'(?="([\w -]+)")', path.read_text())), path


def test_only_its_own_module_spells_the_name_of_a_metric():
    for module, node in iterate_nodes(ast.Constant):
        is_checked = is_within(module, *ENGINE) and not is_within(module, "metrics")
        assert not (is_checked and node.value in METRICS), module


def test_no_module_keeps_mutable_state_for_plugins():
    """An empty container at module level, or a rebound global, could only be such state."""
    empty = re.compile(r"\[\]|\{\}|(dict|list|set|Plugins)\(\)|(defaultdict|deque|Weak\w+)\(")
    state = {
        f"{module}.{ast.unparse(getattr(node, 'target', None) or node.targets[0])}"
        for module, tree in TREES.items()
        for node in tree.body
        if isinstance(node, ast.Assign | ast.AnnAssign) and empty.match(ast.unparse(node.value))
    }
    assert state <= {
        "samples.counts._recent_lattices",  # A cache, keyed by object identity.
        "execution.probes._recordings",  # Python cannot remove an audit hook.
        "paper.conditions.CONDITIONS",  # A registry that is complete once its module is imported.
        "paper.checks.prediction.BUILT_INS",  # It resolves built-in names alone.
    }
    assert [module for module, _ in iterate_nodes(ast.Global)] == []


def test_the_engine_knows_no_paper():
    """`theory` has the published rates and schedules, and only `paper` names what they prove."""
    pattern = re.compile(
        r"Lin, Zeng|Tables? [123]|TABLE_[23]|Lemma|Corollary|Proposition|Theorem \d"
    )
    paths = [p for name in ENGINE + READERS for p in (PACKAGE_DIRECTORY / name).rglob("*.py")]
    assert [path for path in paths + TEMPLATES if pattern.search(path.read_text())] == []


def test_every_function_name_starts_with_a_verb():
    """Properties are nouns. Add any missing verb to `VERBS`."""
    violations = [
        f"{module}.{function.name}"
        for module, function in iterate_nodes(*FUNCTION_NODES)
        if not any("property" in ast.unparse(decorator) for decorator in function.decorator_list)
        and not function.name.endswith("__")
        and function.name not in PUBLIC_NAMES | PROTOCOL_NAMES
        and function.name.lstrip("_").partition("_")[0] not in VERBS | CONVENTIONAL_PREFIXES
    ]
    assert violations == []


def test_no_compiled_loop_returns_an_array():
    """An interrupt during the loop would crash the process on its return."""
    return_types = {
        ast.unparse(function.returns)
        for _, function in iterate_nodes(*FUNCTION_NODES)
        if "compile_loop" in map(ast.unparse, function.decorator_list)
    }
    assert {"None"} <= return_types <= {"None", "bool", "int", "float"}


def test_the_tests_mirror_the_source_tree():
    root = Path(__file__).parent
    packages = {path.parent.name for path in PACKAGE_DIRECTORY.glob("*/__init__.py")}
    directories = {path.relative_to(root).parts[0] for path in root.glob("*/**/test_*.py")}
    assert directories == packages | {"workflow"}
    modules = {path.stem.removeprefix("test_") for path in root.glob("test_*.py")}
    assert modules - {*TREES} == {"architecture", "manual"}


def test_simulation_jobs_import_no_slow_library():
    program = "import sys, svmrates.cli, svmrates.execution.runner; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert {"sklearn", "pandas", "matplotlib", "pydantic", "scipy", "numba"} & {*modules} == set()
