/* Comes before a skeleton that bpftool has made. */
#pragma once

#include <bpf/bpf.h>
#include <bpf/libbpf.h>

#ifdef __clang_analyzer__
/* The analyser takes it that no system function frees, and so sees a leak in the skeleton. */
void free_skeleton(struct bpf_object_skeleton *skeleton);
#define bpf_object__destroy_skeleton free_skeleton
#endif
