/* A microcontroller with 64 KB of flash and 16 KB of RAM, at the addresses of QEMU's mps2-an386. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 64K
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 16K
}

ENTRY(Reset)

SECTIONS {
  .text : {
    KEEP(*(.vectors))
    *(.text .text.* .rodata .rodata.*)
  } > FLASH

  /* aotc's --weights-section. A board could map this to external flash. */
  .model_weights : { *(.model_weights) } > FLASH

  /* First in RAM, so that an overflow runs off the start and not into the arena. */
  .stack (NOLOAD) : {
    . += 3K;
    stack_top = .;
  } > RAM

  .data : ALIGN(4) {
    data_start = .;
    *(.data .data.*)
    data_end = .;
  } > RAM AT > FLASH
  data_in_flash = LOADADDR(.data);

  .bss (NOLOAD) : {
    bss_start = .;
    *(.bss .bss.* COMMON)
    bss_end = .;
  } > RAM

  /DISCARD/ : { *(.ARM.exidx*) }
}
