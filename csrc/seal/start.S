/* Where the loader jumps when it is given the library as a program. */
  .text
  .globl seal_program_start
  .hidden seal_program_start, seal_program
  .type seal_program_start, %function
seal_program_start:
#if defined(__x86_64__)
  endbr64
  mov %rsp, %rdi
  and $-16, %rsp
  call seal_program
#else
  mov x0, sp
  bl seal_program
#endif
  .size seal_program_start, . - seal_program_start

  .section .note.GNU-stack, "", %progbits
