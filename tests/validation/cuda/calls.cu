#include <new>

#define KERNEL(name) \
  __device__ int name##_of(int, int); \
  extern "C" __global__ void name(int n, const int* a, const int* b, int* y) { \
    int i = blockIdx.x * blockDim.x + threadIdx.x; \
    if (i < n) y[i] = name##_of(a[i], b[i]); \
  } \
  __device__ int name##_of(int a, int b)

struct Rule {
  int seed;
  __device__ Rule(int seed) : seed(seed) {}
  __device__ virtual int apply(int x) const = 0;
  __device__ virtual int twice(int x) const { return apply(apply(x)); }
};
struct Shift : Rule {
  using Rule::Rule;
  __device__ int apply(int x) const override { return x + seed; }
};
struct Scale : Rule {
  using Rule::Rule;
  __device__ int apply(int x) const override { return x * seed; }
};
struct Mirror : Shift {
  using Shift::Shift;
  __device__ int twice(int x) const override { return -Shift::twice(x); }
};

__device__ __noinline__ Rule* build(int kind, void* room) {
  if (kind % 3 == 0) return new (room) Shift(kind);
  if (kind % 3 == 1) return new (room) Scale(kind);
  return new (room) Mirror(kind);
}

KERNEL(virtual_functions) {
  alignas(Mirror) char room[sizeof(Mirror)];
  return build(a, room)->twice(b);
}

KERNEL(heap_objects) {
  Rule* rule = a % 2 ? (Rule*)new Scale(a) : new Shift(a);
  int result = rule->twice(b);
  operator delete(rule);
  return result;
}

__device__ int add(int a, int b) { return a + b; }
__device__ int subtract(int a, int b) { return a - b; }
__device__ int multiply(int a, int b) { return a * b; }
__device__ int (*operations[])(int, int) = {add, subtract, multiply};

KERNEL(function_pointers) { return operations[a % 3](a, operations[b % 3](b, 7)); }

__device__ __noinline__ int choose(int n, int k) {
  return k == 0 || k == n ? 1 : choose(n - 1, k - 1) + choose(n - 1, k);
}

KERNEL(recursion) { return choose(a % 5 + b % 4, b % 4); }

// Each level reads its caller's frame through a pointer.
__device__ __noinline__ int descend(int depth, const int* above);
__device__ __noinline__ int relay(int depth, const int* above) {
  return depth ? descend(depth - 1, above) + above[1] : above[0];
}
__device__ int descend(int depth, const int* above) {
  int here[2] = {above[0] + 1, depth};
  return relay(depth, here);
}

KERNEL(mutual_recursion) { return descend(a % 7, &b); }

struct Mixed {
  char tag;
  double weight;
  short parts[3];
};

__device__ __noinline__ Mixed rotate(Mixed m) {
  return {char(m.tag + 1), m.weight * 2, {m.parts[1], m.parts[2], m.parts[0]}};
}

KERNEL(structs_by_value) {
  Mixed m = rotate({char(a), b + 0.5, {short(-a), short(b), 5}});
  return m.tag + int(m.weight) + m.parts[0] * m.parts[2] + m.parts[1];
}

KERNEL(switch_cases) {
  switch (a % 12) {
    case 0: return b + 11;
    case 1: return b * b;
    case 2: b += 5; [[fallthrough]];
    case 3: return b << 3;
    case 4: return b / 7;
    case 5: return b ^ a;
    case 6: return __popc(b);
    case 8: return b % (a + 1);
    case 9: return min(a, b);
    case 10: return a - b;
    default: return -1;
  }
}
