"""Changing the nodes of a graph, and of an executable one."""

import ctypes

import pytest
from cuda.bindings import driver

from tests.driver.helpers import CU, assert_status, launch, read, result_of, row_copy
from tests.support import ok


def chain(scope, number, *digits):
    graph, nodes = scope.graph(), []
    for digit in digits:
        nodes.append(scope.add_append(graph, nodes[-1:], number, digit))
    return graph, nodes


def test_kernel(scope):
    number = scope.number()
    graph, (first, second) = chain(scope, number, 1, 2)
    executable = scope.executable(graph)
    ok(driver.cuGraphKernelNodeSetParams(first, scope.append_node(number, 3)))
    ok(driver.cuGraphExecKernelNodeSetParams(executable, second, scope.append_node(number, 4)))
    assert [result_of(each, number) for each in (executable, scope.executable(graph))] == [14, 32]
    described = ok(driver.cuGraphKernelNodeGetParams(first))
    digit = (ctypes.POINTER(ctypes.c_uint64) * 2).from_address(described.kernelParams)[1][0]
    assert (described.func, described.blockDimX, digit) == (scope.append_kernel, 1, 3)
    later = scope.add_append(graph, [], number, 5)
    assert_status(driver.cuGraphExecKernelNodeSetParams(executable, later, described), "INVALID_VALUE")


def test_kernel_with_no_function(scope):
    number = scope.number()
    graph, (node,) = chain(scope, number, 1)
    executable, typed = scope.executable(graph), driver.CUDA_KERNEL_NODE_PARAMS()
    general = driver.CUgraphNodeParams(type=driver.CUgraphNodeType.CU_GRAPH_NODE_TYPE_KERNEL)
    assert_status(driver.cuGraphAddKernelNode(graph, None, 0, typed), "INVALID_HANDLE")
    assert_status(driver.cuGraphAddNode(graph, None, None, 0, general), "INVALID_HANDLE")
    for owner, changed, status in ((executable, node, "INVALID_HANDLE"), (0, 0, "INVALID_VALUE")):
        assert_status(driver.cuGraphKernelNodeSetParams(changed, typed), status)
        assert_status(driver.cuGraphNodeSetParams(changed, general), status)
        assert_status(driver.cuGraphExecKernelNodeSetParams(owner, changed, typed), status)
        assert_status(driver.cuGraphExecNodeSetParams(owner, changed, general), status)
    assert result_of(executable, number) == 1


def test_change_spares_launches_already_made(scope):
    number, stream = scope.number(), scope.stream()
    graph, (node,) = chain(scope, number, 1)
    executable = scope.executable(graph)
    gate = scope.gate(stream)
    ok(driver.cuGraphLaunch(executable, stream))
    gate.open_soon()
    ok(driver.cuGraphExecKernelNodeSetParams(executable, node, scope.append_node(number, 2)))
    ok(driver.cuGraphLaunch(executable, stream))
    ok(driver.cuStreamSynchronize(stream))
    assert number.value == 12


def test_copy(scope, context):
    graph, source, target = scope.graph(), scope.memory(b"abcd"), scope.memory(b"....")
    node = ok(driver.cuGraphAddMemcpyNode(graph, None, 0, row_copy(target, source, 4), context))
    ok(driver.cuGraphMemcpyNodeSetParams(node, row_copy(target, source, 1)))
    assert ok(driver.cuGraphMemcpyNodeGetParams(node)).WidthInBytes == 1
    executable = scope.executable(graph)
    launch(executable)
    ok(driver.cuGraphExecMemcpyNodeSetParams(executable, node, row_copy(target + 2, source + 1, 2), context))
    launch(executable)
    assert read(target, 4) == b"a.bc"
    too_long = row_copy(target, source, 5)
    assert_status(driver.cuGraphMemcpyNodeSetParams(node, too_long), "INVALID_VALUE")
    assert_status(driver.cuGraphExecMemcpyNodeSetParams(executable, node, too_long, context), "INVALID_VALUE")


def test_fill(scope, context):
    graph, target = scope.graph(), scope.memory(b"....")
    fill = driver.CUDA_MEMSET_NODE_PARAMS(dst=target, value=0, elementSize=1, width=2, height=1)
    node = ok(driver.cuGraphAddMemsetNode(graph, None, 0, fill, context))
    fill.value = ord("a")
    ok(driver.cuGraphMemsetNodeSetParams(node, fill))
    assert ok(driver.cuGraphMemsetNodeGetParams(node)).value == ord("a")
    executable = scope.executable(graph)
    launch(executable)
    fill.value, fill.dst = ord("b"), target + 1
    ok(driver.cuGraphExecMemsetNodeSetParams(executable, node, fill, context))
    launch(executable)
    assert read(target, 4) == b"abb."
    fill.dst, fill.height, fill.pitch = target, 2, 2
    assert_status(driver.cuGraphExecMemsetNodeSetParams(executable, node, fill, context), "INVALID_VALUE")


def test_host_function(scope):
    graph, seen = scope.graph(), []
    function = scope.function(seen.append)
    first, second, third = (driver.CUDA_HOST_NODE_PARAMS(fn=function, userData=data) for data in (1, 2, 3))
    node = ok(driver.cuGraphAddHostNode(graph, None, 0, first))
    ok(driver.cuGraphHostNodeSetParams(node, second))
    assert ok(driver.cuGraphHostNodeGetParams(node)).userData == 2
    executable = scope.executable(graph)
    launch(executable)
    ok(driver.cuGraphExecHostNodeSetParams(executable, node, third))
    launch(executable)
    assert seen == [2, 3]
    assert_status(driver.cuGraphNodeSetEnabled(executable, node, 0), "INVALID_VALUE")


def test_events(scope):
    graph, stream, other = scope.graph(), scope.stream(), scope.stream()
    unused, waited, recorded, awaited, marked = (scope.event() for _ in range(5))
    wait = ok(driver.cuGraphAddEventWaitNode(graph, None, 0, unused))
    record = ok(driver.cuGraphAddEventRecordNode(graph, [wait], 1, unused))
    ok(driver.cuGraphEventWaitNodeSetEvent(wait, waited))
    ok(driver.cuGraphEventRecordNodeSetEvent(record, recorded))
    assert ok(driver.cuGraphEventWaitNodeGetEvent(wait)) == waited
    assert ok(driver.cuGraphEventRecordNodeGetEvent(record)) == recorded
    assert_status(driver.cuGraphEventRecordNodeGetEvent(wait), "INVALID_VALUE")
    executable = scope.executable(graph)
    ok(driver.cuGraphExecEventWaitNodeSetEvent(executable, wait, awaited))
    ok(driver.cuGraphExecEventRecordNodeSetEvent(executable, record, marked))
    scope.gate(other)
    ok(driver.cuEventRecord(awaited, other))
    ok(driver.cuGraphLaunch(executable, stream))
    assert_status(driver.cuEventQuery(marked), "NOT_READY")
    assert_status(driver.cuEventQuery(recorded), "SUCCESS")


def test_child(scope):
    graph, number = scope.graph(), scope.number()
    node = ok(driver.cuGraphAddChildGraphNode(graph, None, 0, chain(scope, number, 1, 2)[0]))
    executable = scope.executable(graph)
    ok(driver.cuGraphExecChildGraphNodeSetParams(executable, node, chain(scope, number, 3, 4)[0]))
    shorter = chain(scope, number, 5)[0]
    assert_status(
        driver.cuGraphExecChildGraphNodeSetParams(executable, node, shorter), "GRAPH_EXEC_UPDATE_FAILURE"
    )
    assert result_of(executable, number) == 34


def test_disabling(scope):
    number = scope.number()
    graph, (_, middle, _) = chain(scope, number, 1, 2, 3)
    executable = scope.executable(graph)
    for enabled, expected in ((0, 13), (1, 123)):
        ok(driver.cuGraphNodeSetEnabled(executable, middle, enabled))
        assert ok(driver.cuGraphNodeGetEnabled(executable, middle)) == enabled
        assert result_of(executable, number) == expected


def test_whole_graph(scope):
    number = scope.number()
    executable = scope.executable(chain(scope, number, 1, 2)[0])
    report = ok(driver.cuGraphExecUpdate(executable, chain(scope, number, 3, 4)[0]))
    assert (report.result, result_of(executable, number)) == (CU.GRAPH_EXEC_UPDATE_SUCCESS, 34)


@pytest.mark.parametrize(
    ("change", "reason"), [("longer", "TOPOLOGY"), ("apart", "TOPOLOGY"), ("other type", "NODE_TYPE")]
)
def test_refused_update_changes_nothing(scope, change, reason):
    number = scope.number()
    executable = scope.executable(chain(scope, number, 1, 2)[0])
    graph, (node,) = chain(scope, number, 3)
    if change == "longer":
        scope.add_append(graph, [scope.add_append(graph, [node], number, 4)], number, 5)
    elif change == "apart":
        scope.add_append(graph, [], number, 4)
    else:
        ok(driver.cuGraphAddEmptyNode(graph, [node], 1))
    # The bindings give no report with a failure.
    update = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * 3)(
        ok(driver.cuGetProcAddress(b"cuGraphExecUpdate", 13000, 0))[0]
    )
    report = driver.CUgraphExecUpdateResultInfo()
    assert update(int(executable), int(graph), report.getPtr()) == CU.CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE
    assert report.result == getattr(CU, f"GRAPH_EXEC_UPDATE_ERROR_{reason}_CHANGED")
    assert result_of(executable, number) == 12
