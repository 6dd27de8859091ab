"""Saves a tensor with torch.cuda.gds, and loads it into another."""

import os
import sys

import reporting
import torch
from torch.cuda import gds

path, count, offset = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
saved = torch.arange(count, dtype=torch.int32, device="cuda") * 3
loaded = torch.zeros_like(saved)
torch.cuda.synchronize()  # cuFile does not wait for kernels
reporting.count_transfers()

file = gds.GdsFile(path, os.O_CREAT | os.O_RDWR)
file.save_storage(saved.untyped_storage(), offset)
gds.gds_register_buffer(loaded.untyped_storage())
file.load_storage(loaded.untyped_storage(), offset)
gds.gds_deregister_buffer(loaded.untyped_storage())

reporting.report(is_equal=torch.equal(saved, loaded), engine=reporting.transferred())
