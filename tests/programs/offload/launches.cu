// Kernels in CUDA's own syntax, and no directive.
namespace physics {
template <typename Real>
__global__ void advance(Real step) {}
}  // namespace physics

__global__ void reset(double value) {}

static void step() {
  physics::advance<<<4, 64>>>(0.5);  // @advance
  reset<<<8, 64>>>(0);               // @reset_in_step
}

int main() {
  for (int round = 0; round < 3; round++) step();
  reset<<<1, 1>>>(1);  // @reset
  return cudaDeviceSynchronize();
}
