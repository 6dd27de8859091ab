"""Structs that are made from an address, and what their pointer members point into."""

import array
import ctypes
import gc
import mmap
import sys
import weakref

import pytest
from cuda.bindings import cufile, driver

ATTRS = 40  # the offset of CUlaunchConfig.attrs


def watched(data=b"abc"):
    buffer = array.array("b", data)
    return buffer, weakref.ref(buffer)


def attribute(priority):
    made = driver.CUlaunchAttribute()
    made.value.priority = priority
    return made


def pointer_at(address):
    return ctypes.c_void_p.from_address(address).value


@pytest.fixture(params=["struct", "ctypes"])
def address(request):
    """Of zeroed memory that has room for any struct used here."""
    if request.param == "struct":
        owner = driver.CUgraphNodeParams()
        yield owner.getPtr()
    else:
        owner = (ctypes.c_uint64 * 32)()
        yield ctypes.addressof(owner)


def test_list_goes_with_its_alias_and_leaves_null(address):
    alias = driver.CUlaunchConfig(_ptr=address, attrs=[attribute(5)])
    other = driver.CUlaunchConfig(_ptr=address)
    assert other.attrs[0].value.priority == 5
    item = other.attrs[0]
    del other
    assert pointer_at(address + ATTRS) == item.getPtr()
    del alias
    assert (pointer_at(address + ATTRS), item.value.priority) == (None, 5)


def test_list_set_through_a_view_lasts_as_long_as_the_view(address):
    view = driver.CUgraphNodeParams(_ptr=address).memOp
    view.paramArray = [driver.CUstreamBatchMemOpParams()]
    slot = view.getPtr() + 16
    assert pointer_at(slot) == view.paramArray[0].getPtr()
    del view
    assert pointer_at(slot) is None


def test_alias_leaves_a_later_list_alone(address):
    first = driver.CUlaunchConfig(_ptr=address, attrs=[attribute(1)])
    second = driver.CUlaunchConfig(_ptr=address, attrs=[attribute(2)])
    del first
    assert second.attrs[0].value.priority == 2
    ctypes.c_void_p.from_address(address + ATTRS).value = 64
    del second
    assert pointer_at(address + ATTRS) == 64


def test_count_is_checked_against_a_list_set_through_another_alias(address):
    holder = driver.CUlaunchConfig(_ptr=address, attrs=[attribute(1)], numAttrs=2)
    with pytest.raises(RuntimeError, match="attrs has 1 items, but numAttrs is 2"):
        driver.cuLaunchKernelEx(driver.CUlaunchConfig(_ptr=holder.getPtr()), 0, 0, 0)


def test_buffer_is_kept_until_its_member_is_assigned_again(address):
    data, watch = watched()
    driver.CUDA_MEMCPY_NODE_PARAMS(_ptr=address).copyParams.srcHost = data
    del data
    gc.collect()
    again = driver.CUDA_MEMCPY_NODE_PARAMS(_ptr=address)
    assert again.copyParams.srcHost == watch().buffer_info()[0]
    again.copyParams.srcHost = again.copyParams.srcHost
    assert watch() is not None
    again.copyParams.srcHost = 0
    assert watch() is None


def test_kernel_parameters_outlive_their_alias(address):
    value = ctypes.c_int(7)
    watch = weakref.ref(value)
    driver.CUDA_KERNEL_NODE_PARAMS(_ptr=address).kernelParams = (value, 9), (ctypes.c_int,) * 2
    del value
    assert watch() is not None
    node = driver.CUDA_KERNEL_NODE_PARAMS(_ptr=address)
    slots = (ctypes.POINTER(ctypes.c_int) * 2).from_address(node.kernelParams)
    assert [slot[0] for slot in slots] == [7, 9]
    node.kernelParams = None
    assert watch() is None


def test_copy_from_an_alias_keeps_its_own(address):
    data, watch = watched()
    driver.CUlaunchAttribute(_ptr=address).value.accessPolicyWindow.base_ptr = data
    config = driver.CUlaunchConfig(attrs=[driver.CUlaunchAttribute(_ptr=address)])
    del data
    driver.CUlaunchAttribute(_ptr=address).value = driver.CUlaunchAttributeValue()
    assert watch() is not None
    del config
    assert watch() is None


def test_copy_into_an_alias_is_kept(address):
    data, watch = watched()
    driver.CUDA_MEMCPY_NODE_PARAMS(_ptr=address).copyParams = driver.CUDA_MEMCPY3D(dstHost=data)
    del data
    assert watch() is not None
    driver.CUDA_MEMCPY_NODE_PARAMS(_ptr=address).copyParams = driver.CUDA_MEMCPY3D()
    assert watch() is None


def test_copy_of_the_owner_keeps_a_list_that_an_alias_set():
    owner = driver.CUDA_BATCH_MEM_OP_NODE_PARAMS_v2()
    item = driver.CUstreamBatchMemOpParams()
    item.waitValue.address = 4096
    alias = driver.CUDA_BATCH_MEM_OP_NODE_PARAMS_v2(_ptr=owner.getPtr(), paramArray=[item])
    node = driver.CUgraphNodeParams(memOp=owner)
    del alias
    assert (owner.paramArray, int(node.memOp.paramArray[0].waitValue.address)) == ([], 4096)


def test_copy_through_an_alias_keeps_what_the_owner_set():
    data, watch = watched()
    owner = driver.CUDA_MEMCPY3D(srcHost=data)
    node = driver.CUDA_MEMCPY_NODE_PARAMS(copyParams=driver.CUDA_MEMCPY3D(_ptr=owner.getPtr()))
    del data, owner
    assert watch() is not None
    del node
    assert watch() is None


def test_alias_keeps_the_struct_that_it_lies_in():
    owner, entries = driver.CUmemAccessDesc(), cufile.IOEvents(3)
    before = sys.getrefcount(owner), sys.getrefcount(entries)
    aliases = driver.CUmemLocation(_ptr=owner.location.getPtr()), cufile.IOEvents.from_ptr(entries[2].ptr)
    assert (sys.getrefcount(owner) - 1, sys.getrefcount(entries) - 1) == before
    beyond = cufile.IOEvents.from_ptr(entries.ptr + len(bytes(entries)))
    del aliases
    assert (sys.getrefcount(owner), sys.getrefcount(entries)) == before
    del beyond


def test_cycle_through_an_alias_is_collected():
    data, watch = watched()
    owner = driver.CUDA_MEMCPY3D(srcHost=data)
    owner.dstHost = driver.CUDA_MEMCPY3D(_ptr=owner.getPtr())
    del data, owner
    gc.collect()
    assert watch() is None


def test_alias_may_outlive_foreign_memory():
    memory = mmap.mmap(-1, 4096)
    alias = driver.CUlaunchConfig(_ptr=ctypes.addressof(ctypes.c_char.from_buffer(memory)))
    data, watch = watched()
    item = driver.CUlaunchAttribute()
    item.value.accessPolicyWindow.base_ptr = data
    alias.attrs = [item]
    memory.close()
    del alias, data, item
    assert watch() is None


def test_buffers_of_foreign_structs_that_have_gone_do_not_pile_up():
    size = driver.sizeof(driver.CUDA_MEMCPY3D)
    memory, watches = ctypes.create_string_buffer(1000 * size), []
    for address in range(ctypes.addressof(memory), ctypes.addressof(memory) + len(memory), size):
        data, watch = watched()
        watches.append(watch)
        driver.CUDA_MEMCPY3D(_ptr=address).srcHost = data
        ctypes.memset(address, 0, size)
    assert sum(watch() is not None for watch in watches) < 20
