/* Stub N passes binding N to that binding's route. Routes keep every integer argument, and the stack, as they were.
 * No hooked function takes a floating-point argument. */
#include "interpose/binding.h"

#define FUNCTION(name) .globl name; .hidden name; .type name, %function; .p2align 4; name: .cfi_startproc
#define END(name) .cfi_endproc; .size name, . - name

  .text
  .hidden hook_bindings, hook_dispatch, last_call

#if defined(__x86_64__)
#define CALL_STACK (CALL_REGISTERS + 6 * 8)
#define FRAME (CALL_STACK + 24)

FUNCTION(hook_stubs)
  .set .Lindex, 0
  .rept MAX_BINDINGS
  .p2align 4
  endbr64
  lea hook_bindings + .Lindex * BINDING_SIZE(%rip), %r11
  jmp *BINDING_ROUTE(%r11)
  .set .Lindex, .Lindex + 1
  .endr
END(hook_stubs)

FUNCTION(hook_route_noting)
  endbr64
  mov last_call@gottpoff(%rip), %r10
  add %fs:0, %r10
  mov %r11, (%r10)
  .set .Lat, CALL_REGISTERS
  .irp register, rdi, rsi, rdx, rcx, r8, r9
  mov %\register, .Lat(%r10)
  .set .Lat, .Lat + 8
  .endr
  mov (%rsp), %rdi
  mov %rdi, 8(%r10)
  lea 8(%rsp), %rdi
  mov %rdi, CALL_STACK(%r10)
  mov CALL_REGISTERS(%r10), %rdi
  jmp *BINDING_DESTINATION(%r11)
END(hook_route_noting)

FUNCTION(hook_route_dispatching)
  endbr64
  mov (%rsp), %r10
  sub $FRAME, %rsp
  .cfi_adjust_cfa_offset FRAME
  mov %r11, (%rsp)
  mov %r10, 8(%rsp)
  .set .Lat, CALL_REGISTERS
  .irp register, rdi, rsi, rdx, rcx, r8, r9
  mov %\register, .Lat(%rsp)
  .set .Lat, .Lat + 8
  .endr
  lea FRAME + 8(%rsp), %r10
  mov %r10, CALL_STACK(%rsp)
  mov %rax, CALL_STACK + 8(%rsp) /* a variadic call's count of vector registers */
  mov %rsp, %rdi
  call hook_dispatch
  mov %rax, %r11
  .set .Lat, CALL_REGISTERS
  .irp register, rdi, rsi, rdx, rcx, r8, r9
  mov .Lat(%rsp), %\register
  .set .Lat, .Lat + 8
  .endr
  mov CALL_STACK + 8(%rsp), %rax
  add $FRAME, %rsp
  .cfi_adjust_cfa_offset -FRAME
  jmp *%r11
END(hook_route_dispatching)

FUNCTION(hook_route_passing)
  endbr64
  mov %r11, %r9
  jmp *BINDING_DESTINATION(%r11)
END(hook_route_passing)

FUNCTION(hook_call_slot)
  jmp *(%rdi)
END(hook_call_slot)

#else
#define CALL_STACK (CALL_REGISTERS + 8 * 8)
#define FRAME (CALL_STACK + 16)

FUNCTION(hook_stubs)
  .set .Lindex, 0
  .rept MAX_BINDINGS
  adrp x16, hook_bindings + .Lindex * BINDING_SIZE
  add x16, x16, :lo12:hook_bindings + .Lindex * BINDING_SIZE
  ldr x17, [x16, BINDING_ROUTE]
  br x17
  .set .Lindex, .Lindex + 1
  .endr
END(hook_stubs)

.macro each_pair operation, base
  \operation x0, x1, [\base, CALL_REGISTERS]
  \operation x2, x3, [\base, CALL_REGISTERS + 16]
  \operation x4, x5, [\base, CALL_REGISTERS + 32]
  \operation x6, x7, [\base, CALL_REGISTERS + 48]
.endm

FUNCTION(hook_route_noting)
  adrp x9, :gottprel:last_call
  ldr x9, [x9, :gottprel_lo12:last_call]
  mrs x10, tpidr_el0
  add x9, x9, x10
  stp x16, x30, [x9]
  each_pair stp, x9
  mov x10, sp
  str x10, [x9, CALL_STACK]
  ldr x17, [x16, BINDING_DESTINATION]
  br x17
END(hook_route_noting)

FUNCTION(hook_route_dispatching)
  mov x10, sp
  sub sp, sp, FRAME
  .cfi_adjust_cfa_offset FRAME
  stp x16, x30, [sp]
  each_pair stp, sp
  stp x10, x30, [sp, CALL_STACK]
  .cfi_offset x30, -8
  mov x0, sp
  bl hook_dispatch
  mov x17, x0
  each_pair ldp, sp
  ldr x30, [sp, CALL_STACK + 8]
  .cfi_restore x30
  add sp, sp, FRAME
  .cfi_adjust_cfa_offset -FRAME
  br x17
END(hook_route_dispatching)

FUNCTION(hook_route_passing)
  mov x5, x16
  ldr x17, [x16, BINDING_DESTINATION]
  br x17
END(hook_route_passing)

FUNCTION(hook_call_slot)
  mov x16, x0 /* where the loader's resolver expects the slot */
  ldr x17, [x16]
  br x17
END(hook_call_slot)
#endif

  .section .note.GNU-stack, "", %progbits
