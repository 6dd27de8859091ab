/* Loads and stores: moving values between rows and the host memory that the machine has located. */
#ifndef CUPRIC_PTX_INTERP_TRANSFER_H
#define CUPRIC_PTX_INTERP_TRANSFER_H

#include "ptx/interp/op.h"

ptx_operation load, store;

/* A handler for the loads and stores that may take the fast path. Null for any other instruction. */
interp_handler *transfer_fast_handler(const ptx_instruction *in);

#endif
