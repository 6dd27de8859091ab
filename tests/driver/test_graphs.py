"""Building graphs, and launching them."""

import ctypes

from cuda.bindings import driver

from tests.driver.helpers import CU, assert_status, launch, pool_properties, read, result_of, row_copy
from tests.support import ok


def empty(graph, *after):
    return ok(driver.cuGraphAddEmptyNode(graph, list(after), len(after)))


def edges(graph):
    sources, targets, _, count = ok(driver.cuGraphGetEdges(graph, 16))
    return set(zip(sources[:count], targets[:count], strict=True))


def fill(address, value, width):
    return driver.CUDA_MEMSET_NODE_PARAMS(dst=address, value=value, elementSize=1, width=width, height=1)


def allocation(graph, size):
    described = driver.CUDA_MEM_ALLOC_NODE_PARAMS(poolProps=pool_properties(), bytesize=size)
    return ok(driver.cuGraphAddMemAllocNode(graph, None, 0, described)), described.dptr


def test_nodes_and_edges(scope):
    graph = scope.graph()
    top = empty(graph)
    left, right = empty(graph, top), empty(graph, top)
    bottom = empty(graph, left, right)
    assert ok(driver.cuGraphGetNodes(graph, 4)) == ([top, left, right, bottom], 4)
    assert ok(driver.cuGraphGetRootNodes(graph, 1)) == ([top], 1)
    assert ok(driver.cuGraphNodeGetDependencies(bottom, 2))[0] == [left, right]
    assert set(ok(driver.cuGraphNodeGetDependentNodes(top, 2))[0]) == {left, right}
    assert ok(driver.cuGraphNodeGetType(top)) == CU.GRAPH_NODE_TYPE_EMPTY
    ok(driver.cuGraphAddDependencies(graph, [left], [right], None, 1))
    ok(driver.cuGraphRemoveDependencies(graph, [top], [right], None, 1))
    assert edges(graph) == {(top, left), (left, right), (left, bottom), (right, bottom)}
    ok(driver.cuGraphDestroyNode(left))
    assert edges(graph) == {(right, bottom)}
    assert ok(driver.cuGraphGetRootNodes(graph))[1] == 2


def test_bad_edges(scope):
    graph = scope.graph()
    first, stranger = empty(graph), empty(scope.graph())
    second = empty(graph, first)
    assert_status(driver.cuGraphAddDependencies(graph, [first], [second], None, 1), "INVALID_VALUE")
    assert_status(driver.cuGraphAddDependencies(graph, [first], [first], None, 1), "INVALID_VALUE")
    assert_status(driver.cuGraphAddDependencies(graph, [first], [stranger], None, 1), "INVALID_VALUE")
    assert_status(driver.cuGraphRemoveDependencies(graph, [second], [first], None, 1), "INVALID_VALUE")
    assert_status(driver.cuGraphAddEmptyNode(graph, [stranger], 1), "INVALID_VALUE")
    assert_status(driver.cuGraphAddEmptyNode(graph, [first, first], 2), "INVALID_VALUE")
    assert edges(graph) == {(first, second)}
    ok(driver.cuGraphAddDependencies(graph, [second], [first], None, 1))
    report = driver.CUDA_GRAPH_INSTANTIATE_PARAMS()
    assert_status(driver.cuGraphInstantiateWithParams(graph, report), "INVALID_VALUE")
    assert report.result_out == CU.CUDA_GRAPH_INSTANTIATE_INVALID_STRUCTURE


def test_null_handles_and_bad_flags(scope):
    assert_status(driver.cuGraphCreate(1), "INVALID_VALUE")
    assert_status(driver.cuGraphInstantiateWithFlags(scope.graph(), 0x100), "INVALID_VALUE")
    assert_status(driver.cuGraphInstantiateWithFlags(0, 0), "INVALID_VALUE")
    assert_status(driver.cuGraphLaunch(0, 0), "INVALID_VALUE")
    assert_status(driver.cuGraphDestroy(0), "INVALID_VALUE")
    assert_status(driver.cuGraphExecDestroy(0), "INVALID_VALUE")
    assert_status(driver.cuGraphDestroyNode(0), "INVALID_VALUE")
    assert_status(driver.cuGraphNodeGetType(0), "INVALID_VALUE")


def test_nodes_run_in_the_order_of_the_edges(scope, context):
    graph, number, address = scope.graph(), scope.number(), scope.memory(8)
    double = scope.function(lambda _: setattr(number, "value", 2 * number.value))
    nodes = [
        scope.add_append(graph, [], number, 5),
        ok(driver.cuGraphAddHostNode(graph, None, 0, driver.CUDA_HOST_NODE_PARAMS(fn=double))),
        ok(
            driver.cuGraphAddMemcpyNode(
                graph, None, 0, row_copy(ctypes.addressof(number), address, 1), context
            )
        ),
        ok(driver.cuGraphAddMemsetNode(graph, None, 0, fill(address, 21, 8), context)),
    ]
    ok(driver.cuGraphAddDependencies(graph, nodes[1:], nodes[:-1], None, 3))
    assert [ok(driver.cuGraphNodeGetType(node)) for node in nodes] == [0, 3, 1, 2]
    executable = scope.executable(graph)
    ok(driver.cuGraphUpload(executable, 0))
    assert [result_of(executable, number) for _ in range(3)] == [425] * 3


def test_launch_is_in_stream_order_and_outlives_its_graph(scope):
    graph, number, stream = ok(driver.cuGraphCreate(0)), scope.number(), scope.stream()
    scope.add_append(graph, [scope.add_append(graph, [], number, 2)], number, 3)
    executable = ok(driver.cuGraphInstantiateWithParams(graph, driver.CUDA_GRAPH_INSTANTIATE_PARAMS()))
    ok(driver.cuGraphDestroy(graph))
    gate = scope.gate(stream)
    ok(scope.append(stream, number, 1))
    ok(driver.cuGraphLaunch(executable, stream))
    ok(scope.append(stream, number, 4))
    ok(driver.cuGraphExecDestroy(executable))
    assert number.value == 0
    gate.open()
    ok(driver.cuStreamSynchronize(stream))
    assert number.value == 1234


def test_general_node(scope, context):
    graph, address = scope.graph(), scope.memory(4)
    described = driver.CUgraphNodeParams(type=CU.GRAPH_NODE_TYPE_MEMSET)
    described.memset = driver.CUDA_MEMSET_NODE_PARAMS_v2(
        dst=address, value=0x6261, elementSize=2, width=1, height=1, ctx=context
    )
    node = ok(driver.cuGraphAddNode(graph, None, None, 0, described))
    described.memset.width = 2
    ok(driver.cuGraphNodeSetParams(node, described))
    executable = scope.executable(graph)
    launch(executable)
    described.memset.value, described.memset.width = 0x7978, 1
    ok(driver.cuGraphExecNodeSetParams(executable, node, described))
    launch(executable)
    assert read(address, 4) == b"xyab"
    assert_status(driver.cuGraphNodeSetParams(empty(graph), described), "INVALID_VALUE")
    assert_status(
        driver.cuGraphAddNode(graph, None, None, 0, driver.CUgraphNodeParams(type=99)), "INVALID_VALUE"
    )


def test_bad_nodes(scope, context):
    graph, address, other = scope.graph(), scope.memory(8), scope.memory(64)
    kernel = scope.append_node(scope.number(), 1)
    kernel.blockDimX = 2000
    assert_status(driver.cuGraphAddKernelNode(graph, None, 0, kernel), "INVALID_VALUE")
    assert_status(
        driver.cuGraphAddMemcpyNode(graph, None, 0, row_copy(address, other, 9), context), "INVALID_VALUE"
    )
    assert_status(
        driver.cuGraphAddMemcpyNode(graph, None, 0, row_copy(address, other, 0), context), "INVALID_VALUE"
    )
    assert_status(driver.cuGraphAddMemsetNode(graph, None, 0, fill(address, 0, 9), context), "INVALID_VALUE")
    assert_status(driver.cuGraphAddMemsetNode(graph, None, 0, fill(address, 0, 0), context), "INVALID_VALUE")
    assert_status(driver.cuGraphAddHostNode(graph, None, 0, driver.CUDA_HOST_NODE_PARAMS()), "INVALID_VALUE")
    assert_status(driver.cuGraphAddEventRecordNode(graph, None, 0, 0), "INVALID_VALUE")
    assert ok(driver.cuGraphGetNodes(graph))[1] == 0
    assert_status(driver.cuGraphKernelNodeGetParams(empty(graph)), "INVALID_VALUE")
    assert_status(driver.cuGraphChildGraphNodeGetGraph(empty(graph)), "INVALID_VALUE")


def test_clones_and_children_are_copies(scope):
    inner, outer, number = scope.graph(), scope.graph(), scope.number()
    node = scope.add_append(inner, [], number, 2)
    clone = scope.own(driver.cuGraphClone(inner), driver.cuGraphDestroy)
    child = ok(driver.cuGraphAddChildGraphNode(outer, [scope.add_append(outer, [], number, 1)], 1, inner))
    scope.add_append(outer, [child], number, 4)
    later = scope.add_append(inner, [node], number, 9)
    (copy,), _ = ok(driver.cuGraphGetNodes(embedded := ok(driver.cuGraphChildGraphNodeGetGraph(child)), 1))
    scope.add_append(embedded, [copy], number, 3)
    assert [result_of(scope.executable(each), number) for each in (inner, clone, outer)] == [29, 2, 1234]
    assert [ok(driver.cuGraphNodeFindInClone(node, clone))] == ok(driver.cuGraphGetNodes(clone, 1))[0]
    assert_status(driver.cuGraphNodeFindInClone(later, clone), "INVALID_VALUE")
    assert_status(driver.cuGraphDestroy(embedded), "INVALID_VALUE")


def test_event_nodes(scope):
    graph, number, before, after = scope.graph(), scope.number(), scope.event(), scope.event()
    first, second, third = scope.stream(), scope.stream(), scope.stream()
    wait = ok(driver.cuGraphAddEventWaitNode(graph, None, 0, before))
    ok(driver.cuGraphAddEventRecordNode(graph, [scope.add_append(graph, [wait], number, 2)], 1, after))
    executable = scope.executable(graph)
    gate = scope.gate(first)
    ok(scope.append(first, number, 1))
    ok(driver.cuEventRecord(before, first))
    ok(driver.cuGraphLaunch(executable, second))
    ok(driver.cuStreamWaitEvent(third, after, 0))
    ok(scope.append(third, number, 3))
    gate.open_soon()
    ok(driver.cuStreamSynchronize(third))
    assert number.value == 123


def test_memory_within_a_launch(scope, context):
    graph, result = scope.graph(), scope.memory(4)
    allocate, address = allocation(graph, 1 << 20)
    filled = ok(driver.cuGraphAddMemsetNode(graph, [allocate], 1, fill(address, 7, 4), context))
    copied = ok(driver.cuGraphAddMemcpyNode(graph, [filled], 1, row_copy(result, address, 4), context))
    free = ok(driver.cuGraphAddMemFreeNode(graph, [copied], 1, address))
    described = ok(driver.cuGraphMemAllocNodeGetParams(allocate))
    assert (described.dptr, described.bytesize) == (address, 1 << 20)
    assert ok(driver.cuGraphMemFreeNodeGetParams(free)) == address
    executable = scope.executable(graph)
    launch(executable)
    launch(executable)
    assert read(result, 4) == b"\7" * 4
    assert_status(driver.cuGraphAddMemFreeNode(graph, [free], 1, address), "INVALID_VALUE")
    assert_status(driver.cuGraphAddMemFreeNode(graph, [free], 1, result), "INVALID_VALUE")
    assert_status(driver.cuGraphInstantiateWithFlags(graph, 0), "NOT_SUPPORTED")
    assert_status(driver.cuGraphClone(graph), "NOT_SUPPORTED")
    assert_status(driver.cuGraphAddChildGraphNode(scope.graph(), None, 0, graph), "NOT_SUPPORTED")
    assert_status(driver.cuGraphDestroyNode(copied), "NOT_SUPPORTED")
    assert_status(driver.cuGraphRemoveDependencies(graph, [filled], [copied], None, 1), "NOT_SUPPORTED")


def test_memory_beyond_a_launch(scope, context):
    def reserved(when):
        kind = getattr(CU, f"GRAPH_MEM_ATTR_RESERVED_MEM_{when}")
        return int(ok(driver.cuDeviceGetGraphMemAttribute(0, kind)))

    graph = scope.graph()
    allocate, address = allocation(graph, 1 << 20)
    ok(driver.cuGraphAddMemsetNode(graph, [allocate], 1, fill(address, 7, 4), context))
    executable = scope.executable(graph)
    launch(executable)
    assert read(address, 4) == b"\7" * 4
    assert_status(driver.cuGraphLaunch(executable, 0), "INVALID_VALUE")
    ok(driver.cuMemFreeAsync(address, 0))
    launch(executable)
    ok(driver.cuMemFree(address))
    assert reserved("CURRENT") >= 1 << 20
    ok(driver.cuDeviceGraphMemTrim(0))
    high = CU.GRAPH_MEM_ATTR_RESERVED_MEM_HIGH
    assert_status(driver.cuDeviceSetGraphMemAttribute(0, high, driver.cuuint64_t(1)), "INVALID_VALUE")
    ok(driver.cuDeviceSetGraphMemAttribute(0, high, driver.cuuint64_t(0)))
    assert (reserved("CURRENT"), reserved("HIGH")) == (0, 0)
    assert_status(driver.cuDeviceGraphMemTrim(99), "INVALID_DEVICE")


def test_memory_freed_by_the_next_launch_or_another_graph(scope):
    graph, freeing = scope.graph(), scope.graph()
    _, address = allocation(graph, 16)
    ok(driver.cuGraphAddMemFreeNode(freeing, None, 0, address))
    flag = CU.CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH
    executable, freer = scope.executable(graph, flag), scope.executable(freeing)
    assert int(ok(driver.cuGraphExecGetFlags(executable))) == flag
    for each in (executable, executable, freer):
        launch(each)
    assert_status(driver.cuGraphLaunch(freer, 0), "INVALID_VALUE")


def test_drawing(scope, tmp_path):
    graph = scope.graph()
    empty(graph, scope.add_append(graph, [], scope.number(), 1))
    ok(driver.cuGraphDebugDotPrint(graph, bytes(tmp_path / "graph.dot"), 0))
    text = (tmp_path / "graph.dot").read_text()
    assert (text.split()[0], text.count("->"), "append" in text, "EMPTY" in text) == (
        "digraph",
        1,
        True,
        True,
    )
    assert_status(
        driver.cuGraphDebugDotPrint(graph, bytes(tmp_path / "absent/graph.dot"), 0), "OPERATING_SYSTEM"
    )
