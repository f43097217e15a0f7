"""In Pi the core runs on a bare Python, so what it imports must be there."""

import sys

import grimp


def test_all_that_pi_can_load_imports_only_the_standard_library():
    """That includes imports inside functions. The parser's wheels come through `packages.load`."""
    graph = grimp.build_graph(
        "pi_retype", include_external_packages=True, exclude_type_checking_imports=True, cache_dir=None
    )
    reached, waiting = set(), ["pi_retype.hosts.pi.launch", "pi_retype.packages.__main__"]
    waiting += graph.find_descendants("pi_retype.worker.python")
    foreign = []
    while waiting:
        module = waiting.pop()
        if module in reached:
            continue
        reached.add(module)
        waiting.append(module.rpartition(".")[0] or module)  # its package is imported first
        for name in graph.find_modules_directly_imported_by(module):
            if name.partition(".")[0] == "pi_retype":
                waiting.append(name)
            elif name not in sys.stdlib_module_names:
                foreign.append(f"{module} imports {name}")
    assert foreign == []
    assert {"pi_retype.gateway", "pi_retype.execution", "pi_retype.policy.statements"} <= reached
