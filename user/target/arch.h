/* The processor that lull is built for. It reads only JVMs that are built for the same. */
#pragma once

#include <elf.h>

#if defined(__x86_64__)
#define ARCH_NAME "x86-64"
#define ARCH_ELF_MACHINE EM_X86_64
#elif defined(__aarch64__)
#define ARCH_NAME "arm64"
#define ARCH_ELF_MACHINE EM_AARCH64
#else
#error "lull builds only for x86-64 and arm64"
#endif

#define ARCH_IS_X86 (ARCH_ELF_MACHINE == EM_X86_64)
