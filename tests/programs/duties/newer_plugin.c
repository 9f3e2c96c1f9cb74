// A device plugin of version VERSION. With SESSIONS it runs kernels as GCC's development branch does.
#include <stdio.h>

#ifndef VERSION
#define VERSION 3
#endif

const char *GOMP_OFFLOAD_get_name(void) { return "scripted"; }
unsigned GOMP_OFFLOAD_version(void) { return VERSION; }
int GOMP_OFFLOAD_memset(void) { return 1; }
int GOMP_OFFLOAD_openacc_async_dev2dev(void) { return 1; }

int GOMP_OFFLOAD_memcpy2d(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j, long k,
                          long last) {
  return printf("2d %ld\n", last + e + f + g + h + i + j + k + (a & b & c & d & 0)) > 0;
}

int GOMP_OFFLOAD_memcpy3d(void) { return 1; }

#ifdef SESSIONS
void GOMP_OFFLOAD_session_start(void) {}
void GOMP_OFFLOAD_run(const int *session) { printf("session %d\n", *session); }
#endif
