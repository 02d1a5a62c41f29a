// What the kernels of twins.cuh need on a GPU.
#define TWIN(name) extern "C" __global__ void name
#define BY_VALUE const __grid_constant__

__device__ inline int first_thread() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline int thread_count() { return gridDim.x * blockDim.x; }

template <class T>
__device__ T& at(T* array, long long index) {
  return array[index];
}

__device__ inline void spend(int microseconds) {
  long long start, now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
  do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  while (now - start < microseconds * 1000LL);
}

__device__ inline void wait_for_earlier_step() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

struct alignas(128) TensorMap {
  unsigned long long opaque[16];
};

template <class Use>
__device__ void for_each_in_boxes(const TensorMap& map, int height, int width, int rows, int columns,
                                  const Use& use) {
#if __CUDA_ARCH__ >= 900
  __shared__ alignas(128) float box[8192];
  __shared__ unsigned long long arrived;
  const unsigned barrier = __cvta_generic_to_shared(&arrived), target = __cvta_generic_to_shared(box);
  if (threadIdx.x == 0)
    asm volatile("mbarrier.init.shared.b64 [%0], 1; fence.proxy.async;" ::"r"(barrier) : "memory");
  const int across = (width + columns - 1) / columns, boxes = (height + rows - 1) / rows * across;
  for (int i = blockIdx.x, phase = 0; i < boxes; i += gridDim.x, phase ^= 1) {
    const int top = i / across * rows, left = i % across * columns;
    __syncthreads();
    if (threadIdx.x == 0)
      asm volatile(
          "mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;"
          "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%2], [%3, {%4, %5}], "
          "[%0];" ::"r"(barrier),
          "r"(4 * rows * columns), "r"(target), "l"(&map), "r"(left), "r"(top)
          : "memory");
    // A box of another size never arrives, so the wait is bounded.
    unsigned done = 0;
    for (int tries = 0; done == 0 && tries < 1 << 20; ++tries)
      asm volatile("{.reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], %2; selp.u32 %0, 1, 0, p;}"
                   : "=r"(done)
                   : "r"(barrier), "r"(phase)
                   : "memory");
    for (int j = threadIdx.x; j < rows * columns; j += blockDim.x)
      if (top + j / columns < height && left + j % columns < width)
        use(top + j / columns, left + j % columns, box[j]);
  }
#endif
}
