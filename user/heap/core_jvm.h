/* Opens the JVM in a core file. */
#pragma once

#include "heap/jvm.h"

/* Its arguments are those of core_open(). On failure too, the JVM is for jvm_close(). */
int core_jvm_open(int fd, const char *name, const char *jdk, struct jvm *jvm,
		  struct error *err) must_check;
