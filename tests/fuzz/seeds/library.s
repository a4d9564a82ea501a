# A small library with what lull looks for in libjvm.so: overloads, a clone and USDT notes.
	.macro function name
	.globl \name
	.type \name, @function
\name:	nop
	ret
	.endm

	.macro tracepoint at, arguments
	.balign 4
	.long 8, 2f - 1f, 3
	.asciz "stapsdt"
1:	.quad \at, 0, 0
	.asciz "hotspot", "begin", "\arguments"
2:	.balign 4
	.endm

	.text
.Lcode:
	function _ZN7Manager5beginEb
	function _ZNK7Manager5beginEv
	function _ZN7Manager5beginEb.cold
	function _ZL5alonev
	function plain
	.skip 64

	.section .note.stapsdt, "", @note
	tracepoint .Lcode, "8@%r14 8@%rbx"
	tracepoint .Lcode+2, "8@-88(%rbp)"
