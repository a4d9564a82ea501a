/* A thread dump as text, in jstack's layout, and as collapsed stacks. */
#pragma once

#include <stdio.h>

#include "model/threads.h"

void thread_dump_write_text(const struct thread_dump *dump, FILE *out);

/* Each stack once, with the names of the threads that have it. The commonest comes first. */
void thread_dump_write_groups(const struct thread_dump *dump, FILE *out);

void thread_dump_write_collapsed(const struct thread_dump *dump, FILE *out);
