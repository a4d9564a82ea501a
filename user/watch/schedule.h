/* When a JVM is looked at, and when it is captured. */
#pragma once

#include "watch/watched_jvm.h"

/* Does what is due for each running JVM, and sets its due_ns. */
void schedule_run(struct watch *watch);

/* For one that has just ended, and has remains. */
void schedule_post_mortem(struct watch *watch, struct watched_jvm *watched);
