/* FLASH_START is given on the command line. */
ENTRY(_start)
SECTIONS {
  .text FLASH_START : { KEEP(*(.vectors)) *(.text*) KEEP(*(.init)) KEEP(*(.fini)) *(.rodata*) }
  .ARM.extab : { *(.ARM.extab*) }
  .ARM.exidx : { __exidx_start = .; *(.ARM.exidx*) __exidx_end = .; }
  .init_array : { __init_array_start = .; KEEP(*(.init_array*)) __init_array_end = .; }
  .fini_array : { __fini_array_start = .; KEEP(*(.fini_array*)) __fini_array_end = .; }
  flash_end = .;
  .data 0x20000000 : AT(flash_end) { *(.data*) }
  .bss : { __bss_start__ = .; *(.bss*) *(COMMON) __bss_end__ = .; }
  end = .;
}
