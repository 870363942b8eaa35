#include <cuda_bf16.h>
#include <mma.h>

#include <type_traits>

using namespace nvcuda::wmma;
using tf32 = precision::tf32;
using row = row_major;
using col = col_major;

template <class Layout, class T>
__device__ T* at(T* matrix, int i, int j, int rows, int columns) {
  return matrix + (std::is_same_v<Layout, row> ? i * columns + j : j * rows + i);
}

template <class Layout>
__device__ int stride(int rows, int columns) {
  return std::is_same_v<Layout, row> ? columns : rows;
}

// c = 2 (a b + c). Each warp has one tile of c, and a comes through shared memory.
template <class In, int TM, int TN, int TK, class A, class B, class C, class T, class Out>
__device__ void multiply(const T* a, const T* b, Out* c) {
  constexpr int M = 64, N = 96, K = 32;
  constexpr auto layout = std::is_same_v<C, row> ? mem_row_major : mem_col_major;
  __shared__ alignas(32) T staged[M * K];
  for (int e = threadIdx.x; e < M * K; e += blockDim.x) staged[e] = a[e];
  __syncthreads();
  int i = threadIdx.x / 32 * TM;
  for (int j = blockIdx.x * TN; j < N; j += gridDim.x * TN) {
    fragment<matrix_a, TM, TN, TK, In, A> left;
    fragment<matrix_b, TM, TN, TK, In, B> right;
    fragment<accumulator, TM, TN, TK, Out> sum;
    load_matrix_sync(sum, at<C>(c, i, j, M, N), stride<C>(M, N), layout);
    for (int k = 0; k < K; k += TK) {
      load_matrix_sync(left, at<A>(staged, i, k, M, K), stride<A>(M, K));
      load_matrix_sync(right, at<B>(b, k, j, K, N), stride<B>(K, N));
      if constexpr (std::is_same_v<In, tf32>) {
        for (auto& x : left.x) x = __float_to_tf32(x);
        for (auto& x : right.x) x = __float_to_tf32(x);
      }
      mma_sync(sum, left, right, sum);
    }
    for (int e = 0; e < sum.num_elements; e++) sum.x[e] += sum.x[e];
    store_matrix_sync(at<C>(c, i, j, M, N), sum, stride<C>(M, N), layout);
  }
}

#define KERNEL(name, In, T, Out, M, N, K, A, B, C) \
  extern "C" __global__ void name##_m##M##n##N##_##A##_##B##_##C(T* a, T* b, Out* c) { \
    multiply<In, M, N, K, A, B, C>(a, b, c); \
  }
#define SQUARE(name, In, T, Out, M, K) \
  KERNEL(name, In, T, Out, M, M, K, row, row, row) \
  KERNEL(name, In, T, Out, M, M, K, row, col, col) \
  KERNEL(name, In, T, Out, M, M, K, col, row, col) \
  KERNEL(name, In, T, Out, M, M, K, col, col, row)
#define EVERY_SHAPE(name, T, Out) \
  SQUARE(name, T, T, Out, 16, 16) \
  KERNEL(name, T, T, Out, 32, 8, 16, row, col, row) \
  KERNEL(name, T, T, Out, 8, 32, 16, col, row, col)

EVERY_SHAPE(f16, half, float)
EVERY_SHAPE(f16_f16, half, half)
EVERY_SHAPE(bf16, nv_bfloat16, float)
EVERY_SHAPE(s8, signed char, int)
SQUARE(u8, unsigned char, unsigned char, int, 16, 16)
SQUARE(tf32, tf32, float, float, 16, 8)
SQUARE(f64, double, double, double, 8, 4)
