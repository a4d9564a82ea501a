#include "scan/sample.h"

#include "scan/census.h"

/* A sample goes through the rounds of a census, and reads only the blocks of grid.h in them. */
int sample_take(struct subject *subject, const struct sample_options *options,
		struct capture *capture, struct error *err)
{
	return census_take(subject,
			   &(struct census_options){ options->limits, .percent = options->percent },
			   capture, err);
}
