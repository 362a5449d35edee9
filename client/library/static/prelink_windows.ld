/* Joins the sections of inline functions and templates, which a game's linker would otherwise
 * replace with the game's own of the same names. */
OUTPUT_FORMAT(pe-x86-64)
SECTIONS {
  .text 0 : { *(.text .text$* .text.*) }
  .data 0 : { *(.data .data$*) }
  .rdata 0 : { *(.rdata .rdata$*) }
  .pdata 0 : { *(.pdata*) }
  .xdata 0 : { *(.xdata*) }
  .bss 0 : { *(.bss .bss$*) *(COMMON) }
  /DISCARD/ : { *(.debug* .drectve .llvm_addrsig) }
}
