/*
 * Netty cuts its ByteBufs from large chunks, with or without the JDK's Cleaners. Each ByteBuf gets
 * its piece. The rest has no owner: it is free or cached, or else was never released.
 */
#pragma once

#include "graph/graph.h"

/* Goes by the reached native_objects, once the graph's buffers are those of the JDK, in order. */
void netty_settle(struct graph *graph);
