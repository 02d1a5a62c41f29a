// The stand-in driver runs this script in place of the kernel: add, with no fault, in MICROS microseconds.
__device__ int axpy_script[4] = {1, 0, MICROS, 0};

extern "C" __global__ void axpy(long long n, float a, const float* x, float* y) {
  const long long i = blockIdx.x * (long long)blockDim.x + threadIdx.x;
  if (i < n && axpy_script[0]) y[i] += a * x[i];
}
