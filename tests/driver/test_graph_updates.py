"""Changing the nodes of a graph, and of an executable one."""

import ctypes

import pytest
from cuda.bindings import driver
from kit import gives, read, same
from support import ok
from workbench import CU, launch, result_of, row_copy


def chain(bench, number, *digits):
    graph, nodes = bench.graph(), []
    for digit in digits:
        nodes.append(bench.add_append(graph, nodes[-1:], number, digit))
    return graph, nodes


def test_kernel(bench):
    number = bench.number()
    graph, (first, second) = chain(bench, number, 1, 2)
    executable = bench.executable(graph)
    ok(driver.cuGraphKernelNodeSetParams(first, bench.append_node(number, 3)))
    ok(driver.cuGraphExecKernelNodeSetParams(executable, second, bench.append_node(number, 4)))
    same([result_of(each, number) for each in (executable, bench.executable(graph))], [14, 32])
    described = ok(driver.cuGraphKernelNodeGetParams(first))
    digit = (ctypes.POINTER(ctypes.c_uint64) * 2).from_address(described.kernelParams)[1][0]
    same((described.func, described.blockDimX, digit), (bench.append_kernel, 1, 3))
    later = bench.add_append(graph, [], number, 5)
    gives(driver.cuGraphExecKernelNodeSetParams(executable, later, described), "INVALID_VALUE")


def test_kernel_with_no_function(bench):
    number = bench.number()
    graph, (node,) = chain(bench, number, 1)
    executable, typed = bench.executable(graph), driver.CUDA_KERNEL_NODE_PARAMS()
    general = driver.CUgraphNodeParams(type=driver.CUgraphNodeType.CU_GRAPH_NODE_TYPE_KERNEL)
    gives(driver.cuGraphAddKernelNode(graph, None, 0, typed), "INVALID_HANDLE")
    gives(driver.cuGraphAddNode(graph, None, None, 0, general), "INVALID_HANDLE")
    for owner, changed, status in ((executable, node, "INVALID_HANDLE"), (0, 0, "INVALID_VALUE")):
        gives(driver.cuGraphKernelNodeSetParams(changed, typed), status)
        gives(driver.cuGraphNodeSetParams(changed, general), status)
        gives(driver.cuGraphExecKernelNodeSetParams(owner, changed, typed), status)
        gives(driver.cuGraphExecNodeSetParams(owner, changed, general), status)
    same(result_of(executable, number), 1)


def test_change_spares_launches_already_made(bench):
    number, stream = bench.number(), bench.stream()
    graph, (node,) = chain(bench, number, 1)
    executable = bench.executable(graph)
    gate = bench.gate(stream)
    ok(driver.cuGraphLaunch(executable, stream))
    gate.open_soon()
    ok(driver.cuGraphExecKernelNodeSetParams(executable, node, bench.append_node(number, 2)))
    ok(driver.cuGraphLaunch(executable, stream))
    ok(driver.cuStreamSynchronize(stream))
    same(number.value, 12)


def test_copy(bench, context):
    graph, source, target = bench.graph(), bench.memory(b"abcd"), bench.memory(b"....")
    node = ok(driver.cuGraphAddMemcpyNode(graph, None, 0, row_copy(target, source, 4), context))
    ok(driver.cuGraphMemcpyNodeSetParams(node, row_copy(target, source, 1)))
    same(ok(driver.cuGraphMemcpyNodeGetParams(node)).WidthInBytes, 1)
    executable = bench.executable(graph)
    launch(executable)
    ok(driver.cuGraphExecMemcpyNodeSetParams(executable, node, row_copy(target + 2, source + 1, 2), context))
    launch(executable)
    same(read(target, 4), b"a.bc")
    too_long = row_copy(target, source, 5)
    gives(driver.cuGraphMemcpyNodeSetParams(node, too_long), "INVALID_VALUE")
    gives(driver.cuGraphExecMemcpyNodeSetParams(executable, node, too_long, context), "INVALID_VALUE")


def test_fill(bench, context):
    graph, target = bench.graph(), bench.memory(b"....")
    fill = driver.CUDA_MEMSET_NODE_PARAMS(dst=target, value=0, elementSize=1, width=2, height=1)
    node = ok(driver.cuGraphAddMemsetNode(graph, None, 0, fill, context))
    fill.value = ord("a")
    ok(driver.cuGraphMemsetNodeSetParams(node, fill))
    same(ok(driver.cuGraphMemsetNodeGetParams(node)).value, ord("a"))
    executable = bench.executable(graph)
    launch(executable)
    fill.value, fill.dst = ord("b"), target + 1
    ok(driver.cuGraphExecMemsetNodeSetParams(executable, node, fill, context))
    launch(executable)
    same(read(target, 4), b"abb.")
    fill.dst, fill.height, fill.pitch = target, 2, 2
    gives(driver.cuGraphExecMemsetNodeSetParams(executable, node, fill, context), "INVALID_VALUE")


def test_host_function(bench):
    graph, seen = bench.graph(), []
    function = bench.function(seen.append)
    first, second, third = (driver.CUDA_HOST_NODE_PARAMS(fn=function, userData=data) for data in (1, 2, 3))
    node = ok(driver.cuGraphAddHostNode(graph, None, 0, first))
    ok(driver.cuGraphHostNodeSetParams(node, second))
    same(ok(driver.cuGraphHostNodeGetParams(node)).userData, 2)
    executable = bench.executable(graph)
    launch(executable)
    ok(driver.cuGraphExecHostNodeSetParams(executable, node, third))
    launch(executable)
    same(seen, [2, 3])
    gives(driver.cuGraphNodeSetEnabled(executable, node, 0), "INVALID_VALUE")


def test_events(bench):
    graph, stream, other = bench.graph(), bench.stream(), bench.stream()
    unused, waited, recorded, awaited, marked = (bench.event() for _ in range(5))
    wait = ok(driver.cuGraphAddEventWaitNode(graph, None, 0, unused))
    record = ok(driver.cuGraphAddEventRecordNode(graph, [wait], 1, unused))
    ok(driver.cuGraphEventWaitNodeSetEvent(wait, waited))
    ok(driver.cuGraphEventRecordNodeSetEvent(record, recorded))
    same(ok(driver.cuGraphEventWaitNodeGetEvent(wait)), waited)
    same(ok(driver.cuGraphEventRecordNodeGetEvent(record)), recorded)
    gives(driver.cuGraphEventRecordNodeGetEvent(wait), "INVALID_VALUE")
    executable = bench.executable(graph)
    ok(driver.cuGraphExecEventWaitNodeSetEvent(executable, wait, awaited))
    ok(driver.cuGraphExecEventRecordNodeSetEvent(executable, record, marked))
    bench.gate(other)
    ok(driver.cuEventRecord(awaited, other))
    ok(driver.cuGraphLaunch(executable, stream))
    gives(driver.cuEventQuery(marked), "NOT_READY")
    gives(driver.cuEventQuery(recorded), "SUCCESS")


def test_child(bench):
    graph, number = bench.graph(), bench.number()
    node = ok(driver.cuGraphAddChildGraphNode(graph, None, 0, chain(bench, number, 1, 2)[0]))
    executable = bench.executable(graph)
    ok(driver.cuGraphExecChildGraphNodeSetParams(executable, node, chain(bench, number, 3, 4)[0]))
    shorter = chain(bench, number, 5)[0]
    gives(driver.cuGraphExecChildGraphNodeSetParams(executable, node, shorter), "GRAPH_EXEC_UPDATE_FAILURE")
    same(result_of(executable, number), 34)


def test_disabling(bench):
    number = bench.number()
    graph, (_, middle, _) = chain(bench, number, 1, 2, 3)
    executable = bench.executable(graph)
    for enabled, expected in ((0, 13), (1, 123)):
        ok(driver.cuGraphNodeSetEnabled(executable, middle, enabled))
        same(ok(driver.cuGraphNodeGetEnabled(executable, middle)), enabled)
        same(result_of(executable, number), expected)


def test_whole_graph(bench):
    number = bench.number()
    executable = bench.executable(chain(bench, number, 1, 2)[0])
    report = ok(driver.cuGraphExecUpdate(executable, chain(bench, number, 3, 4)[0]))
    same((report.result, result_of(executable, number)), (CU.GRAPH_EXEC_UPDATE_SUCCESS, 34))


@pytest.mark.parametrize(
    ("change", "reason"), [("longer", "TOPOLOGY"), ("apart", "TOPOLOGY"), ("other type", "NODE_TYPE")]
)
def test_refused_update_changes_nothing(bench, change, reason):
    number = bench.number()
    executable = bench.executable(chain(bench, number, 1, 2)[0])
    graph, (node,) = chain(bench, number, 3)
    if change == "longer":
        bench.add_append(graph, [bench.add_append(graph, [node], number, 4)], number, 5)
    elif change == "apart":
        bench.add_append(graph, [], number, 4)
    else:
        ok(driver.cuGraphAddEmptyNode(graph, [node], 1))
    # The bindings give no report with a failure.
    update = ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.c_void_p] * 3)(
        ok(driver.cuGetProcAddress(b"cuGraphExecUpdate", 13000, 0))[0]
    )
    report = driver.CUgraphExecUpdateResultInfo()
    same(update(int(executable), int(graph), report.getPtr()), CU.CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE)
    same(report.result, getattr(CU, f"GRAPH_EXEC_UPDATE_ERROR_{reason}_CHANGED"))
    same(result_of(executable, number), 12)
