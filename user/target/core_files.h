/* The files that a core's process had mapped, and from which lull takes what the core leaves out.
 */
#pragma once

#include "base/error.h"

#define LIBJVM_NAME "libjvm.so"

/*
 * Opens a regular file by its path in the core's process: at that path, or if `jdk` is not NULL, in
 * that JDK or below that root. Returns a descriptor or a negative errno.
 */
int core_file_open(const char *jdk, const char *path) must_check;

/*
 * The same, but only for libjvm.so and for a class data archive; else -ENOENT. A core chooses the
 * paths, and must not bring any other file of this machine into a dump.
 */
int core_file_open_of_jdk(const char *jdk, const char *path) must_check;
