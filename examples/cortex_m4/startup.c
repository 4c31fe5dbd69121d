/* Start-up code for a Cortex-M4F, with output by semihosting. */
#include <stdint.h>
#include <string.h>

#include "board.h"

extern char stack_top[], data_start[], data_end[], data_in_flash[], bss_start[], bss_end[];

int main(void);

enum { kWriteString = 0x04, kExit = 0x18, kExitFailure = 0x20023, kExitSuccess = 0x20026 };

static void Semihost(uint32_t operation, uintptr_t argument) {
  register uint32_t r0 __asm__("r0") = operation;
  register uintptr_t r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
}

void Print(const char* text) { Semihost(kWriteString, (uintptr_t)text); }

static void Exit(int status) {
  for (;;) Semihost(kExit, status == 0 ? kExitSuccess : kExitFailure);
}

void Reset(void) {
  /* The FPU is off at reset, and int8 models need it too, to rescale their sums. */
  *(volatile uint32_t*)0xE000ED88 |= 0xFu << 20;
  __asm__ volatile("dsb; isb" ::: "memory");
  memcpy(data_start, data_in_flash, (size_t)(data_end - data_start));
  memset(bss_start, 0, (size_t)(bss_end - bss_start));
  Exit(main());
}

static void Fault(void) {
  Print("fault\n");
  Exit(1);
}

/* The stack pointer, then reset, the non-maskable interrupt and the hard fault. */
__attribute__((section(".vectors"), used)) static const struct {
  char* stack;
  void (*handlers[3])(void);
} kVectors = {stack_top, {Reset, Fault, Fault}};
