/* What the firmware needs of its board. startup.c provides it through a debugger or QEMU. */
#ifndef AOTC_EXAMPLES_CORTEX_M4_BOARD_H_
#define AOTC_EXAMPLES_CORTEX_M4_BOARD_H_

void Print(const char* text);

#endif /* AOTC_EXAMPLES_CORTEX_M4_BOARD_H_ */
