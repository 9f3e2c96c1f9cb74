/* The wrapper of GOMP_taskloop, which takes eleven arguments. GCC would pad its frame past what may stay under a
 * recursive taskloop. */
#include "interpose/binding.h"

  .text
  .globl gomp_run_taskloop
  .hidden gomp_run_taskloop, gomp_end_taskloop, last_call
  .type gomp_run_taskloop, %function
  .p2align 4
gomp_run_taskloop:
  .cfi_startproc
#if defined(__x86_64__)
  endbr64
  mov last_call@gottpoff(%rip), %rax
  mov %fs:(%rax), %rax
  .rept 5
  push 40(%rsp)
  .cfi_adjust_cfa_offset 8
  .endr
  call *BINDING_TARGET(%rax)
  add $40, %rsp
  .cfi_adjust_cfa_offset -40
  jmp gomp_end_taskloop
#else
  ldp x9, x10, [sp]
  ldr x11, [sp, 16]
  stp x9, x10, [sp, -32]!
  .cfi_adjust_cfa_offset 32
  stp x11, x30, [sp, 16]
  .cfi_offset x30, -8
  adrp x9, :gottprel:last_call
  ldr x9, [x9, :gottprel_lo12:last_call]
  mrs x10, tpidr_el0
  ldr x9, [x9, x10]
  ldr x9, [x9, BINDING_TARGET]
  blr x9
  ldr x30, [sp, 24]
  .cfi_restore x30
  add sp, sp, 32
  .cfi_adjust_cfa_offset -32
  b gomp_end_taskloop
#endif
  .cfi_endproc
  .size gomp_run_taskloop, . - gomp_run_taskloop

  .section .note.GNU-stack, "", %progbits
