#include "watch/budget.h"

#include "base/time.h"

/* The rest covers captures that cost more than predicted. */
#define PLANNED_SHARE 0.85
/* Spans of time, whose earnings bound a debt or a balance. */
#define DEBT_NS (600.0 * NS_PER_S)
#define ROUTINE_NS (60.0 * NS_PER_S)
#define SAVINGS_NS (6 * 3600.0 * NS_PER_S)
/* A trace reads a busy heap again and again for a while. Until one is timed, that is assumed. */
#define REREADING_NS_PER_BYTE 7
#define MOST_REREADING_NS (2.5 * NS_PER_S)
#define TRACES_IN_RESERVE 2
#define TRACES_ON_LOAN 4
#define ALLOCATIONS_SHARE 0.25
#define SHORTEST_PERIOD_NS NS_PER_S
#define LONGEST_PERIOD_NS (60 * NS_PER_S)

const char *const scan_kind_names[] = { "sample", "census", "trace", "allocations" };

static const struct {
	double fixed_ns, ns_per_byte;
} guesses[] = { { 40e6, 0 }, { 40e6, 0.4 }, { 60e6, 1.0 }, { 200e6, 0 } };

double scan_guess_ns(enum scan_kind kind, uint64_t heap_bytes)
{
	return guesses[kind].fixed_ns + guesses[kind].ns_per_byte * (double)heap_bytes;
}

struct budget budget_new(double share_of_core)
{
	return (struct budget){ share_of_core * PLANNED_SHARE };
}

double budget_settle(struct budget *budget, uint64_t elapsed_ns, uint64_t upkeep_ns)
{
	double balance_ns =
		budget->balance_ns + budget->rate * (double)elapsed_ns - (double)upkeep_ns;

	budget->balance_ns = MIN(balance_ns, 0);
	return MAX(balance_ns, 0);
}

bool budget_admits(const struct budget *budget)
{
	return budget->balance_ns > -budget->rate * DEBT_NS;
}

void budget_inherit(struct budget *budget, const struct jvm_budget *jvm_budget)
{
	double room_ns = MAX(budget->balance_ns + budget->rate * DEBT_NS / 2, 0);

	budget->balance_ns -=
		MIN(MAX(-jvm_budget->routine_ns - jvm_budget->savings_ns, 0), room_ns);
}

static double routine_cap_ns(const struct jvm_budget *jvm_budget, const struct budget *budget)
{
	return MAX(budget->rate * ROUTINE_NS, jvm_budget->last[SCAN_SAMPLE].cpu_ns);
}

static double routine_share(const struct jvm_budget *jvm_budget)
{
	return jvm_budget->need == NEED_LITTLE ? 0.5 : 0.25;
}

void jvm_budget_earn(struct jvm_budget *jvm_budget, const struct budget *budget, double ns)
{
	bool owes = jvm_budget->samples_allocations && jvm_budget->allocations_ns < 0;
	double routine_ns;

	jvm_budget->allocations_ns += owes ? ns * ALLOCATIONS_SHARE : 0;
	ns -= owes ? ns * ALLOCATIONS_SHARE : 0;
	routine_ns = MIN(ns * routine_share(jvm_budget),
			 MAX(routine_cap_ns(jvm_budget, budget) - jvm_budget->routine_ns, 0));
	jvm_budget->routine_ns += routine_ns;
	jvm_budget->savings_ns =
		MIN(jvm_budget->savings_ns + ns - routine_ns, budget->rate * SAVINGS_NS);
}

void jvm_budget_learn(struct jvm_budget *jvm_budget, enum scan_kind kind, uint64_t cpu_ns,
		      uint64_t heap_bytes)
{
	jvm_budget->last[kind].cpu_ns = (double)cpu_ns;
	jvm_budget->last[kind].heap_bytes = (double)heap_bytes;
}

double jvm_budget_predict(const struct jvm_budget *jvm_budget, enum scan_kind kind,
			  uint64_t heap_bytes)
{
	double last_ns = jvm_budget->last[kind].cpu_ns ?: guesses[kind].fixed_ns;
	double growth = (double)heap_bytes - jvm_budget->last[kind].heap_bytes;

	if (kind == SCAN_TRACE && !jvm_budget->last[kind].cpu_ns)
		last_ns += MIN(REREADING_NS_PER_BYTE * (double)heap_bytes, MOST_REREADING_NS);
	return MAX(last_ns + growth * guesses[kind].ns_per_byte, last_ns / 4);
}

enum scan_kind jvm_budget_choose(const struct jvm_budget *jvm_budget, const struct budget *budget,
				 size_t jvms, uint64_t heap_bytes)
{
	double census_ns = jvm_budget_predict(jvm_budget, SCAN_CENSUS, heap_bytes);
	double earned_ns = budget->rate / 2 / (double)jvms * LONGEST_PERIOD_NS;

	return census_ns <= MAX(earned_ns,
				1.5 * jvm_budget_predict(jvm_budget, SCAN_SAMPLE, heap_bytes)) ?
		       SCAN_CENSUS :
		       SCAN_SAMPLE;
}

/* What a trace must leave of the savings. */
static double left_after_ns(const struct jvm_budget *jvm_budget, const struct budget *budget,
			    double cost_ns)
{
	if (jvm_budget->need == NEED_NAME)
		return -MIN(TRACES_ON_LOAN * cost_ns, budget->rate * DEBT_NS);
	return jvm_budget->need == NEED_LITTLE ? TRACES_IN_RESERVE * cost_ns : 0;
}

bool jvm_budget_affords(const struct jvm_budget *jvm_budget, const struct budget *budget,
			enum scan_kind kind, uint64_t heap_bytes)
{
	double cost_ns = jvm_budget_predict(jvm_budget, kind, heap_bytes);

	/*
	 * What costs more than a full JVM's budget holds runs up a debt, and so is taken more
	 * seldom.
	 */
	if (kind == SCAN_TRACE)
		return jvm_budget->savings_ns >=
		       MIN(cost_ns + left_after_ns(jvm_budget, budget, cost_ns),
			   budget->rate * SAVINGS_NS);
	if (kind == SCAN_ALLOC)
		return jvm_budget->allocations_ns >= 0;
	return jvm_budget->routine_ns >= MIN(cost_ns, 0.99 * routine_cap_ns(jvm_budget, budget));
}

uint64_t budget_period_ns(uint64_t watched_ns)
{
	return MIN(MAX(watched_ns / 16, SHORTEST_PERIOD_NS), LONGEST_PERIOD_NS);
}
