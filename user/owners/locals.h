/*
 * Which frame has what a thread's stack alone keeps alive. An object that is passed down is in many
 * frames, and counts for the outermost that leads to it.
 */
#pragma once

#include "model/capture.h"
#include "owners/sites.h"

/*
 * The capture has its owners, and the graph's threads in their order. Gives those their bytes and
 * the owners their frames, and then keeps only the threads that matter, largest first.
 */
void locals_write(const struct sites *sites, struct capture *capture);
