#include "twins_gpu.cuh"
// That header must come first.
#include "twins.cuh"
