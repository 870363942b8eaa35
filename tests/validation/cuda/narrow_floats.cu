#include <cuda_bf16.h>
#include <cuda_fp16.h>

// Three rows of six sums: of single values, of pairs, and of single values through shared memory.
template <class One, class Pair>
__device__ void add(int n, const Pair* x, One* sums) {
  __shared__ One staged[6];
  int t = threadIdx.x, i = blockIdx.x * blockDim.x + t;
  if (t < 6) staged[t] = 0;
  __syncthreads();
  if (i < n) {
    atomicAdd(sums + i % 6, x[i].x);
    atomicAdd((Pair*)(sums + 6) + i % 3, x[i]);
    atomicAdd(staged + i % 6, x[i].x);
  }
  __syncthreads();
  if (t < 6) atomicAdd(sums + 12 + t, staged[t]);
}

extern "C" __global__ void add_half(int n, const half2* x, half* sums) { add(n, x, sums); }

extern "C" __global__ void add_bfloat16(int n, const nv_bfloat162* x, nv_bfloat16* sums) {
  add(n, x, sums);
}
