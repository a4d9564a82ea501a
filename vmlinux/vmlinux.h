/* The kernel types that bpf/ needs. All are part of the kernel's stable interface. */
#pragma once

typedef unsigned char __u8;
typedef unsigned short __u16;
typedef unsigned int __u32;
typedef unsigned long long __u64;
typedef short __s16;
typedef int __s32;
typedef long long __s64;
typedef __u16 __be16;
typedef __u32 __be32;
typedef __u32 __wsum;

enum {
	BPF_MAP_TYPE_HASH = 1,
	BPF_MAP_TYPE_LRU_HASH = 9,
	BPF_MAP_TYPE_STACK = 23,
	BPF_MAP_TYPE_RINGBUF = 27
};
enum { BPF_ANY = 0, BPF_NOEXIST = 1 };
enum { BPF_RB_NO_WAKEUP = 1, BPF_RB_FORCE_WAKEUP = 2 };
enum { BPF_RB_AVAIL_DATA = 0 };

/* ARGn is the register of a C++ call's nth argument; `this` is the first. */
#ifdef __TARGET_ARCH_arm64
struct pt_regs {
	__u64 x[31], sp, pc, pstate;
};

#define ARG1(regs) ((regs)->x[0])
#define ARG2(regs) ((regs)->x[1])
#define ARG3(regs) ((regs)->x[2])
#define ARG4(regs) ((regs)->x[3])
#define ARG5(regs) ((regs)->x[4])
#define ARG6(regs) ((regs)->x[5])
#else
struct pt_regs {
	__u64 r15, r14, r13, r12, bp, bx, r11, r10, r9, r8, ax, cx, dx, si, di;
	__u64 orig_ax, ip, cs, flags, sp, ss;
};

#define ARG1(regs) ((regs)->di)
#define ARG2(regs) ((regs)->si)
#define ARG3(regs) ((regs)->dx)
#define ARG4(regs) ((regs)->cx)
#define ARG5(regs) ((regs)->r8)
#define ARG6(regs) ((regs)->r9)
#endif
