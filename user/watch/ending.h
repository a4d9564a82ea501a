/* Works out how a watched JVM has ended, and records that. */
#pragma once

#include "watch/watched_jvm.h"

/* For when its exit_fd is readable. */
void watched_jvm_on_exit(struct watch *watch, struct watched_jvm *watched);
