// y += a * x. BLOCK and UNROLL are the parameters of axpy.toml.
extern "C" __global__ void axpy(long long n, float a, const float* x, float* y) {
  const long long first = blockIdx.x * (long long)(BLOCK * UNROLL) + threadIdx.x;
#pragma unroll
  for (int step = 0; step < UNROLL; ++step) {
    const long long i = first + step * BLOCK;
    if (i < n) y[i] += a * x[i];
  }
}

extern "C" __global__ void axpy_reference(long long n, float a, const float* x, float* y) {
  const long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
  if (i < n) y[i] += a * x[i];
}
