/* What `lull watch` does so that its store and its histories outlast mishaps. */
#pragma once

#include "watch/watch.h"

/* Takes in the last runs that had ended before lull started, and notes those that go on. */
void upkeep_recall_ended(struct watch *watch);

/* Makes the store anew if it was removed. */
void upkeep_check_store(struct watch *watch);

/* Notices that the time of day was set. */
void upkeep_check_clock(struct watch *watch);
