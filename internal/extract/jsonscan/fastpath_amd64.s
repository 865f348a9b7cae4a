//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// FILL puts a byte in each place of a register.
#define FILL(byte, register) \
	MOVQ       $(byte*0x0101010101010101), AX; \
	MOVQ       AX, register; \
	PUNPCKLQDQ register, register

// func matchVectors(members []member, text []byte, at int, tokens []Token) (end int)
//
// SI is the place in the text, and BX the member. Only SSE2 is used, which every amd64 has.
TEXT ·matchVectors(SB), NOSPLIT, $0-88
	MOVQ   members_base+0(FP), BX
	MOVQ   members_len+8(FP), R8
	MOVQ   text_base+24(FP), R9
	MOVQ   text_len+32(FP), R10
	MOVQ   tokens_base+56(FP), R11
	TESTQ  R8, R8
	JEQ    fail
	TESTQ  R10, R10
	JEQ    fail
	MOVQ   at+48(FP), SI
	ADDQ   R9, SI

	// A load may pass the end of the text, as those of package bytes do, but never the end of its page.
	// R12 is the last place from which two loads, one after the other, are safe.
	LEAQ -1(R9)(R10*1), R12
	ORQ  $4095, R12
	SUBQ $31, R12

	FILL(0x5c, X8)  // a backslash
	FILL(0x02, X9)  // what swaps a quote and a space
	FILL(0x21, X10) // the first byte after a space
	FILL(0x50, X11) // what takes '0' to -128
	FILL(0x89, X12) // what that makes of '9'

member:
	CMPQ     SI, R12
	JHI      fail
	MOVOU    (SI), X0
	MOVOU    member_mask(BX), X1
	MOVOU    member_fixed(BX), X2
	PAND     X1, X0
	PCMPEQB  X2, X0
	PMOVMSKB X0, AX
	CMPL     AX, $0xffff
	JNE      fail
	ADDQ     member_size(BX), SI
	MOVQ     SI, DI
	MOVBLZX  member_kind(BX), DX
	CMPL     DX, $const_PlainString
	JEQ      string
	CMPL     DX, $const_Number
	JNE      next

	// A number. AX gets a bit for each byte that is not a digit, and CX where the first of those is.
	CMPB (SI), $'-'
	JNE  digits
	INCQ SI
	CMPQ SI, R12
	JHI  fail

digits:
	MOVOU    (SI), X0
	PADDB    X11, X0
	PCMPGTB  X12, X0
	PMOVMSKB X0, AX
	TESTL    AX, AX
	JEQ      fail
	TZCNTL   AX, CX
	TESTL    $1, AX
	JNE      fail
	CMPB     (SI), $'0'
	JNE      fraction
	CMPL     CX, $1
	JNE      fail

fraction:
	CMPB   (SI)(CX*1), $'.'
	JNE    counted
	LEAL   1(CX), R13
	LEAL   -1(AX), CX
	ANDL   CX, AX
	JEQ    fail
	TZCNTL AX, CX
	CMPL   CX, R13
	JEQ    fail

counted:
	// An exponent is no fixed text, so the next member refuses it.
	ADDQ CX, SI
	MOVQ SI, CX
	JMP  token

longer:
	ADDQ $16, SI
	CMPQ SI, R12
	JHI  fail

string:
	// This is the test of func unplain. A byte that is not ASCII is negative, and so less than a space too.
	MOVOU    (SI), X0
	MOVO     X0, X1
	MOVO     X10, X2
	PCMPEQB  X8, X1
	PXOR     X9, X0
	PCMPGTB  X0, X2
	POR      X1, X2
	PMOVMSKB X2, AX
	TESTL    AX, AX
	JEQ      longer
	TZCNTL   AX, AX
	ADDQ     AX, SI
	DECQ     DI
	LEAQ     1(SI), CX

token:
	// The value runs from DI to CX.
	MOVQ  member_slot(BX), AX
	TESTQ AX, AX
	JLT   next
	IMULQ $Token__size, AX
	SUBQ  R9, DI
	SUBQ  R9, CX
	MOVB  DX, Token_Kind(R11)(AX*1)
	MOVQ  DI, Token_Start(R11)(AX*1)
	MOVQ  CX, Token_End(R11)(AX*1)

next:
	ADDQ $member__size, BX
	DECQ R8
	JNE  member
	SUBQ R9, SI
	CMPQ SI, R10
	JHI  fail
	MOVQ SI, end+80(FP)
	RET

fail:
	MOVQ $0, end+80(FP)
	RET
