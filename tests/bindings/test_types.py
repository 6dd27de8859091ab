"""Enums, handles and structs."""

import array
import ctypes
import gc
import pickle
import sys
import weakref

import pytest
from cuda.bindings import cufile, driver, nvfatbin, nvjitlink, nvrtc, nvvm, runtime


@pytest.mark.parametrize("module", [driver, runtime, nvrtc, nvjitlink, nvfatbin, nvvm, cufile])
def test_every_name_can_be_built_and_shown(module):
    assert set(module.__all__) <= set(dir(module))
    assert len(module.__all__) > 10
    for name in module.__all__:
        thing = getattr(module, name)
        assert getattr(module, name) is thing
        if isinstance(thing, type) and not issubclass(thing, (int, Exception)):
            instance = thing()
            assert repr(instance)
            is_zeroed = not any(ctypes.string_at(instance.getPtr(), driver.sizeof(thing)))
            assert is_zeroed != (name in ("dim3", "cudaKernelNodeParams"))
    with pytest.raises(AttributeError, match="no attribute 'absent'"):
        _ = module.absent


def test_enums():
    member = driver.CUresult.CUDA_ERROR_INVALID_VALUE
    assert (member, member.name, member.value) == (1, "CUDA_ERROR_INVALID_VALUE", 1)
    assert type(member.value) is int
    assert str(member) == repr(member) == "<CUresult.CUDA_ERROR_INVALID_VALUE: 1>"
    assert driver.CUresult(1) is member is pickle.loads(pickle.dumps(member))
    assert list(driver.CUresult)[:2] == [0, 1]
    assert len(driver.CUresult) == len(driver.CUresult.__members__)
    assert 1 in driver.CUresult and -5 not in driver.CUresult
    assert driver.CUmemLocationType(0).name == "CU_MEM_LOCATION_TYPE_NONE"  # the last alias
    with pytest.raises(ValueError, match="-5 is not a valid CUresult"):
        driver.CUresult(-5)
    with pytest.raises(TypeError):
        driver.CUresult.CUDA_SUCCESS = 3


def test_handles():
    context = driver.CUcontext(12345)
    assert (repr(context), int(context), hex(context)) == ("<CUcontext 0x3039>", 12345, "0x3039")
    assert context == driver.CUcontext(init_value=12345)
    assert context not in (12345, driver.CUstream(12345), driver.CUcontext(1))
    assert len({context, driver.CUcontext(12345)}) == 1
    assert driver.CUcontext()
    storage = ctypes.c_void_p(7)
    view = driver.CUcontext(_ptr=ctypes.addressof(storage))
    storage.value = 8
    assert (int(view), view.getPtr()) == (8, ctypes.addressof(storage))
    with pytest.raises(TypeError):
        pickle.dumps(context)


def test_scalar_typedefs():
    assert repr(driver.CUdevice(-1)) == "<CUdevice -1>"
    assert repr(driver.CUdeviceptr(2**64 - 1)) == f"<CUdeviceptr {2**64 - 1}>"
    assert driver.CUdevice(0) == driver.CUdevice(0)
    for cls, value in [
        (driver.cuuint32_t, 2**32),
        (driver.CUdeviceptr, -1),
        (driver.CUdeviceptr, 2**64),
        (driver.CUdevice, 2**31),
    ]:
        with pytest.raises(OverflowError, match="'init_value' is out of range"):
            cls(value)


def test_struct_layout_and_repr():
    props = driver.CUmemAccessDesc(flags=3)
    props.location.type = driver.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
    props.location.id = -2
    assert array.array("i", ctypes.string_at(props.getPtr(), driver.sizeof(type(props)))).tolist() == [
        1,
        -2,
        3,
    ]
    assert repr(props).splitlines() == [
        "location :",
        "    type : <CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE: 1>",
        "    id : -2",
        "flags : <CUmemAccess_flags.CU_MEM_ACCESS_FLAGS_PROT_READWRITE: 3>",
    ]
    assert isinstance(props, driver.CUmemAccessDesc_st)
    assert driver.CUmemAccessDesc(_ptr=props.getPtr()).location.id == -2
    assert "srcMemoryType : <ValueError>\nsrcHost : 0x0" in repr(driver.CUDA_MEMCPY2D())
    assert repr(driver.CUuuid(bytes=bytes(range(16)))) == "bytes : 000102030405060708090a0b0c0d0e0f"
    assert driver.CUtensorMap().getPtr() % 128 == 0


def test_unions_overlap():
    value = driver.CUlaunchAttributeValue(priority=9)
    assert value.clusterDim.x == 9


def test_fixed_arrays():
    description = driver.CUDA_TEXTURE_DESC(borderColor=[0.5, 1, 2, 3], addressMode=(0, 1, 2))
    assert description.borderColor == [0.5, 1.0, 2.0, 3.0]
    assert description.addressMode[1] is driver.CUaddress_mode.CU_TR_ADDRESS_MODE_CLAMP
    with pytest.raises(ValueError, match="borderColor needs 4 items, not 1"):
        description.borderColor = [1]
    with pytest.raises(TypeError, match=r"borderColor\[3\] must be a number"):
        description.borderColor = [9, 9, 9, "x"]
    assert description.borderColor == [0.5, 1.0, 2.0, 3.0]
    assert driver.CUuuid(bytes=[-1, 255] * 8).bytes == b"\xff" * 16


@pytest.mark.parametrize(
    ("member", "value", "error", "message"),
    [
        ("hStream", driver.CUevent(8), TypeError, "CUlaunchConfig.hStream must be CUstream, not CUevent"),
        ("hStream", 1.5, TypeError, "hStream must be a whole number, not 1.5"),
        ("gridDimX", -1, OverflowError, "gridDimX is out of range for unsigned int"),
        ("gridDimX", "1", TypeError, "gridDimX must be an integer, not str"),
        ("attrs", [None], TypeError, r"attrs\[0\] must be CUlaunchAttribute"),
        ("griddimx", 1, AttributeError, "griddimx"),
    ],
)
def test_wrong_member_values(member, value, error, message):
    with pytest.raises(error, match=message):
        setattr(driver.CUlaunchConfig(), member, value)


def test_descriptor_refuses_another_struct():
    with pytest.raises(TypeError, match="not of CUuuid"):
        driver.CUDA_MEMCPY3D.Depth.__set__(driver.CUuuid(), 1)


def test_view_keeps_its_parent():
    parent = driver.CUmemAllocationProp()
    before = sys.getrefcount(parent)
    view = parent.location
    assert sys.getrefcount(parent) == before + 1
    view.id = 7
    del parent
    others = [driver.CUmemAllocationProp(location=driver.CUmemLocation(id=99)) for _ in range(200)]
    assert (view.id, others[0].location.id) == (7, 99)


def test_list_member_is_a_copy_that_views_write_into():
    attribute = driver.CUlaunchAttribute()
    attribute.value.priority = 1
    config = driver.CUlaunchConfig(attrs=[attribute, attribute])
    attribute.value.priority = 2
    second = config.attrs[1]
    second.value.priority = 3
    assert [item.value.priority for item in config.attrs] == [1, 3]
    config.numAttrs = 2
    assert [item.value.priority for item in driver.CUlaunchConfig(_ptr=config.getPtr()).attrs] == [1, 3]
    config.attrs = None
    assert (config.attrs, second.value.priority) == ([], 3)


def test_pointer_member_keeps_its_buffer_through_a_copy():
    data = array.array("b", b"abc")
    watch = weakref.ref(data)
    copy = driver.CUDA_MEMCPY3D(srcHost=data)
    node = driver.CUDA_MEMCPY_NODE_PARAMS(copyParams=copy)
    del data, copy
    gc.collect()
    assert ctypes.string_at(node.copyParams.srcHost, 3) == b"abc"
    assert watch() is not None
    node.copyParams.srcHost = 0
    assert watch() is None


def test_list_items_keep_their_own_buffers():
    data = array.array("b", b"abc")
    watch = weakref.ref(data)
    attribute = driver.CUlaunchAttribute()
    attribute.value.accessPolicyWindow.base_ptr = data
    config = driver.CUlaunchConfig(attrs=[attribute, attribute])
    del data, attribute
    config.attrs[0].value.accessPolicyWindow.base_ptr = None
    assert watch() is not None
    config.attrs[1].value = driver.CUlaunchAttributeValue()
    assert watch() is None


def test_kernel_params_member_keeps_its_values():
    pair = ((driver.CUdeviceptr(7), 2.5), (None, ctypes.c_double))
    node = driver.CUDA_KERNEL_NODE_PARAMS(kernelParams=pair)
    del pair
    others = [driver.CUdeviceptr(99) for _ in range(200)]
    first, second = (ctypes.c_void_p * 2).from_address(node.kernelParams)
    assert (ctypes.c_uint64.from_address(first).value, ctypes.c_double.from_address(second).value) == (7, 2.5)
    assert first not in [other.getPtr() for other in others]


def test_repr_does_not_follow_another_arm_of_a_union():
    node = driver.CUgraphNodeParams(reserved1=[0x41414141_41414141] * 29)
    assert "paramArray : []" in repr(node)


def test_subclass():
    class Location(driver.CUmemLocation):
        note = "mine"

    assert driver.CUmemAccessDesc(location=Location(id=4)).location.id == 4


def test_another_arm_of_a_union_reads_as_an_empty_list():
    node = driver.CUgraphNodeParams(reserved1=[0x41414141_41414141] * 29)
    assert node.memOp.paramArray == node.conditional.phGraph_out == []


def test_pointer_member_keeps_its_buffer_when_assigned_its_own_address():
    data = array.array("b", b"abc")
    watch = weakref.ref(data)
    copy = driver.CUDA_MEMCPY3D(srcHost=data)
    del data
    copy.srcHost = copy.srcHost
    assert watch() is not None


def test_runtime_shares_the_drivers_types():
    stream = runtime.cudaStream_t(3)
    assert isinstance(stream, driver.CUstream)
    assert (repr(stream), stream.__cuda_stream__()) == ("<CUstream 0x3>", (0, 3))
    assert stream == driver.CUstream(3)
    assert runtime.CUuuid is driver.CUuuid
    assert int(driver.CUDA_MEMCPY3D(srcArray=runtime.cudaArray_t(8)).srcArray) == 8


def test_text_member():
    properties = runtime.cudaDeviceProp(name=b"a longer name")
    properties.name = b"short"
    assert properties.name == b"short"
    with pytest.raises(ValueError, match="name needs 256 items, not 257"):
        properties.name = b"x" * 257


def test_inline_constructors():
    extent, pointer = runtime.make_cudaExtent(1, 2, d=3), runtime.make_cudaPitchedPtr(8, 16, 4, 2)
    assert (extent.width, extent.height, extent.depth) == (1, 2, 3)
    assert (pointer.ptr, pointer.pitch, pointer.xsize, pointer.ysize) == (8, 16, 4, 2)
    assert repr(runtime.make_cudaPos(4, 5, 6)) == "x : 4\ny : 5\nz : 6"


def test_new_dimensions_are_one():
    node = runtime.cudaKernelNodeParams(blockDim=runtime.dim3(x=64))
    node.gridDim.y = 3
    assert [(size.x, size.y, size.z) for size in (node.gridDim, node.blockDim)] == [(1, 3, 1), (64, 1, 1)]
