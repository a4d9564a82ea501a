#pragma once

#include "base/gzip.h"

/*
 * What gives a profile that was written with `is_served` the time of now, when it is sent after
 * it. May give -ENOMEM.
 */
int pprof_stamp(byte_list *packed) must_check;
