// NVIDIA's own calculator, for an H200. Reads "THREADS REGISTERS SHARED_BYTES", and prints the blocks that fit.
#include <cuda_occupancy.h>

#include <iostream>

int main() {
  cudaOccDeviceProp device;
  device.computeMajor = 9;
  device.maxThreadsPerBlock = 1024;
  device.maxThreadsPerMultiprocessor = 2048;
  device.regsPerBlock = device.regsPerMultiprocessor = 65536;
  device.warpSize = 32;
  device.sharedMemPerBlock = 48 << 10;
  device.sharedMemPerBlockOptin = 227 << 10;
  device.sharedMemPerMultiprocessor = 228 << 10;
  device.reservedSharedMemPerBlock = 1024;
  device.numSms = 132;
  cudaOccFuncAttributes kernel;
  kernel.maxThreadsPerBlock = 1024;
  kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
  kernel.maxDynamicSharedSizeBytes = device.sharedMemPerBlockOptin;
  cudaOccDeviceState state;
  cudaOccResult result;
  int threads = 0;
  for (size_t shared = 0; std::cin >> threads >> kernel.numRegs >> shared;) {
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, threads, shared)) return 1;
    std::cout << result.activeBlocksPerMultiprocessor << '\n';
  }
}
