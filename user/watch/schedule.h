/* When a JVM is looked at, and when it is captured. */
#pragma once

#include "watch/ward.h"

/* Does what is due for each running JVM, and sets its due_ns. */
void schedule_tend(struct watch *watch);
