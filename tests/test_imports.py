"""`lint-imports` keeps the packages in order. This does the same for the modules inside them."""

from graphlib import TopologicalSorter

import grimp


def test_no_modules_import_each_other():
    """Imports inside a function or under TYPE_CHECKING count too. A CycleError names the circle."""
    graph = grimp.build_graph("lsp_llm", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("lsp_llm.server.session") < order.index("lsp_llm.server.feature")
