/* Arm's MPS3 AN547 image, as QEMU models it. Its instruction memory stands in for flash. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 512K
  RAM (rw)   : ORIGIN = 0x20000000, LENGTH = 512K
}

ENTRY(reset)

SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text .text.* .rodata .rodata.*) } > FLASH
  .model : { *(.model) } > FLASH
  .bss (NOLOAD) : { bss_start = .; *(.bss .bss.*) bss_end = .; } > RAM
  .data : { *(.data .data.*) } > RAM
  /DISCARD/ : { *(.ARM.exidx .ARM.exidx.*) }
}

stack_top = ORIGIN(RAM) + LENGTH(RAM);
ASSERT(SIZEOF(.data) == 0, "board.c does not copy initialised data")
