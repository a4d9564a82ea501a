/* Which capture a JVM can afford, and when. All of it is arithmetic on nanoseconds of CPU time. */
#pragma once

#include "base/base.h"

enum scan_kind { SCAN_SAMPLE, SCAN_CENSUS, SCAN_TRACE, SCAN_ALLOC, NR_SCAN_KINDS };

extern const char *const scan_kind_names[NR_SCAN_KINDS];

/* What a scan that has not been timed is taken to cost. */
double scan_guess_ns(enum scan_kind kind, uint64_t heap_bytes);

/* The host's. What it has left after lull's own upkeep goes to the JVMs in equal shares. */
struct budget {
	double rate; /* CPU time earned in a unit of time */
	double balance_ns;
};

/* How much a JVM's next trace is wanted. */
enum need {
	NEED_LITTLE, /* it has a verdict: two more traces are kept in reserve */
	NEED_VERDICT,
	NEED_NAME, /* something grows that has no name yet: traces may be paid for afterwards */
};

/* One JVM's. Its share is for samples and censuses, for allocations, and saved up for traces. */
struct jvm_budget {
	double routine_ns, savings_ns, allocations_ns;
	enum need need;
	bool samples_allocations;
	struct {
		double cpu_ns, heap_bytes;
	} last[NR_SCAN_KINDS]; /* zeroes until one was taken */
};

struct budget budget_new(double share_of_core);

/* Returns what there is to share out. */
double budget_settle(struct budget *budget, uint64_t elapsed_ns, uint64_t upkeep_ns);

/* False once JVMs that come and go have run up too large a debt. */
bool budget_admits(const struct budget *budget);

/* Takes on a dead JVM's debts, but never so many that its successor would not be admitted. */
void budget_inherit(struct budget *budget, const struct jvm_budget *jvm_budget);

void jvm_budget_earn(struct jvm_budget *jvm_budget, const struct budget *budget, double ns);

/* Remembers what a scan cost, for the next of its kind. */
void jvm_budget_learn(struct jvm_budget *jvm_budget, enum scan_kind kind, uint64_t cpu_ns,
		      uint64_t heap_bytes);
double jvm_budget_predict(const struct jvm_budget *jvm_budget, enum scan_kind kind,
			  uint64_t heap_bytes);

/* A census if a share among `jvms` pays for one often enough, else a sample. */
enum scan_kind jvm_budget_choose(const struct jvm_budget *jvm_budget, const struct budget *budget,
				 size_t jvms, uint64_t heap_bytes);

bool jvm_budget_affords(const struct jvm_budget *jvm_budget, const struct budget *budget,
			enum scan_kind kind, uint64_t heap_bytes);

/* The least time between routine captures of a JVM that has been watched for so long. */
uint64_t budget_period_ns(uint64_t watched_ns);
