	.text
	.globl	__add_one
	.weak	add_one
	.type	__add_one, @function
	.type	add_one, @function
__add_one:
add_one:
	lea	1(%rdi), %eax
	ret
	.size	__add_one, . - __add_one
	.size	add_one, . - add_one
	.section .note.GNU-stack, "", @progbits
