/* Dumps and cores are read in several passes and on several threads, which takes a plain file. */
#pragma once

#include "base/meter.h"
#include "model/input.h"

/*
 * Gives a descriptor, for the caller to close, of a file with the bytes of an input that has just
 * been opened. What is gzipped or comes from a pipe is copied to a file with no name, in one of the
 * two directories as spool_file_open() takes them. If it is cut short, so is that file.
 */
int plain_file_of(struct input *input, const char *spool_directory, const char *preferred_directory,
		  progress_handler *progress, struct error *err) must_check;
