"""two_runtimes.py CUDART12 [CUPTI12]: uses CUDA 12's runtime beside PyTorch's CUDA 13, and loads CUPTI 12 if given."""

import ctypes
import sys

import torch

older, *_ = map(ctypes.CDLL, sys.argv[1:])
x = torch.zeros(1000, dtype=torch.uint8, device="cuda")
print(older.cudaMemset(ctypes.c_void_p(x.data_ptr()), 3, ctypes.c_size_t(777)), older.cudaDeviceSynchronize())
print(torch.bitwise_xor(x, x + 1).sum().item())
