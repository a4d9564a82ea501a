/* The names of the threads in a list of roots. */
#pragma once

#include "heap/roots.h"
#include "heap/scan.h"
#include "model/owners.h"

/* Adds one for each thread. It moves the heap on to later listings whenever objects have moved. */
int thread_names_read(struct heap *heap, struct scan_ctx *scan, const struct root_list *roots,
		      text_list *names, struct error *err) must_check;
