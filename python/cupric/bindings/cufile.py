"""The cuFile API, on the library that CUPRIC_CUFILE chooses.

Pointers are integers, and failures raise cuFileError.
"""

from cupric._native import op_status_error as op_status_error
from cupric.bindings import _populate

_populate(globals())
