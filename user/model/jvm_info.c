#include "model/jvm_info.h"

void jvm_info_free(struct jvm_info *jvm)
{
	free(jvm->version);
	free(jvm->collector);
	free(jvm->main);
	free(jvm->container);
	vec_for_each(flag, &jvm->flags)
		free(flag->name);
	vec_free(&jvm->flags);
}
