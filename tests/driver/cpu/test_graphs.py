"""Graphs on the CPU device: freed memory, the data of edges, and the limits on length and depth."""

import pytest
from cuda.bindings import driver

from tests.driver.helpers import CU, assert_error, assert_status, on_cpu_device, result_of, row_copy, start
from tests.driver.scope import Scope
from tests.support import ok

pytestmark = pytest.mark.slow_under_asan


@on_cpu_device
def test_graph_that_outlives_its_memory_faults():
    context = start()
    scope = Scope()
    graph, address = scope.graph(), ok(driver.cuMemAlloc(8))
    ok(driver.cuGraphAddMemcpyNode(graph, None, 0, row_copy(scope.memory(8), address, 8), context))
    executable = scope.executable(graph)
    ok(driver.cuMemFree(address))
    ok(driver.cuGraphLaunch(executable, 0))
    assert_error(driver.cuStreamSynchronize(0), "ILLEGAL_ADDRESS", "was not allocated")


@on_cpu_device
def test_edge_with_data():
    start()
    scope = Scope()
    number, graph = scope.number(), scope.graph()
    first, second = (scope.add_append(graph, [], number, digit) for digit in (1, 2))
    data = driver.CUgraphEdgeData(
        type=CU.GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC, from_port=driver.CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC
    )
    ok(driver.cuGraphAddDependencies(graph, [first], [second], [data], 1))
    _, _, (found,), _ = ok(driver.cuGraphGetEdges(graph, 1))
    assert (found.type, found.from_port, found.to_port) == (data.type, data.from_port, 0)
    ok(driver.cuGraphRemoveDependencies(graph, [first], [second], [data], 1))
    data.to_port = 1
    assert_status(driver.cuGraphAddDependencies(graph, [first], [second], [data], 1), "INVALID_VALUE")


@on_cpu_device
def test_long_and_deep_graphs():
    start()
    scope = Scope()
    graph, number, last = scope.graph(), scope.number(), []
    for _ in range(100000):
        last = [ok(driver.cuGraphAddEmptyNode(graph, last, len(last)))]
    scope.add_append(graph, last, number, 7)
    assert result_of(scope.executable(graph), number) == 7
    inner = scope.graph()
    for _ in range(64):
        ok(driver.cuGraphAddChildGraphNode(outer := scope.graph(), None, 0, inner))
        inner = outer
    assert_error(driver.cuGraphAddChildGraphNode(scope.graph(), None, 0, inner), "NOT_SUPPORTED", "64 deep")
