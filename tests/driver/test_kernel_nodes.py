"""The attributes of a kernel node, and what becomes of them when it is updated."""

import ctypes

import pytest
from cuda.bindings import driver

from tests.driver.helpers import CU, assert_status, compiled, packed, result_of
from tests.support import ok

SOURCE = """
#define KERNEL(name, ...) extern "C" __global__ void __VA_ARGS__ name(unsigned *blocks) { \\
    asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(*blocks)); }
KERNEL(plain) KERNEL(other) KERNEL(of_four, __cluster_dims__(4, 1, 1)) KERNEL(of_any, __cluster_dims__())
"""
IDS = {
    "cluster": CU.LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION,
    "cooperative": CU.LAUNCH_ATTRIBUTE_COOPERATIVE,
    "priority": CU.LAUNCH_ATTRIBUTE_PRIORITY,
}


def put(value, name, number):
    if name == "cluster":
        value.clusterDim.x, value.clusterDim.y, value.clusterDim.z = number, 1, 1
    else:
        setattr(value, name, number)
    return value


def set_attribute(node, name, number):
    return driver.cuGraphKernelNodeSetAttribute(
        node, IDS[name], put(driver.CUkernelNodeAttrValue(), name, number)
    )


def attributes_of(node):
    """Those that are not 0."""
    values = {name: ok(driver.cuGraphKernelNodeGetAttribute(node, which)) for name, which in IDS.items()}
    numbers = {n: value.clusterDim.x if n == "cluster" else getattr(value, n) for n, value in values.items()}
    return {name: number for name, number in numbers.items() if number}


def shape(blocks):
    return {f"{what}Dim{axis}": 1 for what in ("grid", "block") for axis in "XYZ"} | {"gridDimX": blocks}


class Nodes:
    def __init__(self, scope):
        self.scope, self.number = scope, scope.number()
        self.module = scope.own(driver.cuModuleLoadData(compiled(SOURCE)), driver.cuModuleUnload)
        self.arguments = packed(ctypes.addressof(self.number))

    def function(self, name):
        return ok(driver.cuModuleGetFunction(self.module, name.encode()))

    def capture(self, name="plain", **attributes):
        stream, given = self.scope.stream(), [driver.CUlaunchAttribute(id=IDS[each]) for each in attributes]
        for each, setting in zip(given, attributes.items(), strict=True):
            put(each.value, *setting)
        config = driver.CUlaunchConfig(**shape(4), hStream=stream, attrs=given, numAttrs=len(given))
        ok(driver.cuStreamBeginCapture(stream, CU.STREAM_CAPTURE_MODE_GLOBAL))
        ok(driver.cuLaunchKernelEx(config, self.function(name), self.arguments, 0))
        graph = self.scope.own(driver.cuStreamEndCapture(stream), driver.cuGraphDestroy)
        return graph, ok(driver.cuGraphGetNodes(graph, 1))[0][0]

    def typed(self, name, blocks):
        return driver.CUDA_KERNEL_NODE_PARAMS(
            func=self.function(name), kernelParams=self.arguments, **shape(blocks)
        )

    def general(self, name, blocks):
        kernel = driver.CUDA_KERNEL_NODE_PARAMS_v3(
            func=self.function(name), kernelParams=self.arguments, **shape(blocks)
        )
        return driver.CUgraphNodeParams(type=CU.GRAPH_NODE_TYPE_KERNEL, kernel=kernel)

    def cluster_in(self, executable):
        return result_of(executable, self.number)


@pytest.fixture
def nodes(scope):
    return Nodes(scope)


@pytest.mark.parametrize("form", ["typed", "general"])
@pytest.mark.parametrize(
    ("first", "attributes", "name", "blocks", "status", "cluster"),
    [
        ("plain", {"cluster": 2, "priority": -2}, "other", 8, "SUCCESS", 2),
        ("plain", {"cluster": 2}, "plain", 3, "INVALID_CLUSTER_SIZE", 2),
        ("plain", {"cluster": 2}, "of_four", 4, "INVALID_CLUSTER_SIZE", 2),
        ("of_four", {"cluster": 4}, "plain", 8, "SUCCESS", 4),
        ("plain", {}, "of_four", 4, "SUCCESS", 4),
        ("plain", {"cooperative": 1}, "other", 3, "SUCCESS", 1),
        ("plain", {"cooperative": 1}, "plain", 10**6, "COOPERATIVE_LAUNCH_TOO_LARGE", 1),
    ],
)
def test_new_parameters_keep_the_attributes(
    scope, nodes, form, first, attributes, name, blocks, status, cluster
):
    on_graph, on_executable = {
        "typed": (driver.cuGraphKernelNodeSetParams, driver.cuGraphExecKernelNodeSetParams),
        "general": (driver.cuGraphNodeSetParams, driver.cuGraphExecNodeSetParams),
    }[form]
    graph, node = nodes.capture(first, **(attributes if first == "plain" else {}))
    executable, parameters = scope.executable(graph), getattr(nodes, form)(name, blocks)
    assert_status(on_executable(executable, node, parameters), status)
    assert nodes.cluster_in(executable) == cluster
    assert_status(on_graph(node, parameters), status)
    assert attributes_of(node) == attributes
    assert nodes.cluster_in(scope.executable(graph)) == cluster


def test_update_from_another_graph(scope, nodes):
    """Each is updated before its first launch: after one, driver 580 may miss a change of cluster alone."""
    for before, after, cluster in [
        ({}, {"cluster": 2}, 2),
        ({"cluster": 2}, {"cluster": 4}, 4),
        ({"cluster": 4}, {"priority": -1}, 4),
    ]:
        executable = scope.executable(nodes.capture(**before)[0])
        ok(driver.cuGraphExecUpdate(executable, nodes.capture(**after)[0]))
        assert nodes.cluster_in(executable) == cluster
    assert_status(
        driver.cuGraphExecUpdate(executable, nodes.capture(cooperative=1)[0]), "GRAPH_EXEC_UPDATE_FAILURE"
    )
    assert nodes.cluster_in(executable) == 4


def test_setting_and_copying_attributes(scope, nodes):
    graph = scope.graph()
    node = ok(driver.cuGraphAddKernelNode(graph, None, 0, nodes.typed("of_any", 4)))
    assert attributes_of(node) == {}
    ok(set_attribute(node, "cluster", 2))
    ok(set_attribute(node, "priority", -99))
    assert_status(set_attribute(node, "cluster", 3), "INVALID_CLUSTER_SIZE")
    assert attributes_of(node) == (
        kept := {"cluster": 2, "priority": ok(driver.cuCtxGetStreamPriorityRange())[1]}
    )
    executable = scope.executable(graph)
    ok(set_attribute(node, "cluster", 4))
    ok(driver.cuGraphExecKernelNodeSetParams(executable, node, nodes.typed("plain", 4)))
    assert (nodes.cluster_in(executable), nodes.cluster_in(scope.executable(graph))) == (2, 4)

    second_graph, second = nodes.capture()
    ok(driver.cuGraphKernelNodeCopyAttributes(second, node))
    assert attributes_of(second) == kept | {"cluster": 4}
    assert nodes.cluster_in(scope.executable(second_graph)) == 4
    vast = ok(driver.cuGraphAddKernelNode(graph, None, 0, nodes.typed("plain", 10**6)))
    assert_status(set_attribute(vast, "cooperative", 1), "COOPERATIVE_LAUNCH_TOO_LARGE")
    assert_status(
        set_attribute(ok(driver.cuGraphAddEmptyNode(graph, None, 0)), "priority", 0), "INVALID_VALUE"
    )
