#include "cli/signals.h"

#include "base/time.h"

#define GRACE_SECONDS 5
#define PAIR_NS (50 * NS_PER_MS)

static volatile sig_atomic_t caught;
static const struct output *volatile guarded;

void signals_pass_on(void)
{
	if (!caught)
		return;
	signal(caught, SIG_DFL);
	raise(caught);
}

static void on_stop(int number)
{
	/* A second signal is no impatience: timeout(1) and sudo send each one twice. */
	if (caught)
		return;
	caught = number;
	alarm(GRACE_SECONDS);
}

static void on_grace_over(int number)
{
	if (guarded && guarded->temporary)
		unlink(guarded->temporary);
	caught = caught ?: number;
	signals_pass_on();
}

const volatile sig_atomic_t *signals_catch(const struct output *output)
{
	/* signal() restarts a write to a full pipe, but never a wait for events. */
	guarded = output;
	signal(SIGALRM, on_grace_over);
	signal(SIGINT, on_stop);
	signal(SIGTERM, on_stop);
	if (signal(SIGHUP, on_stop) == SIG_IGN)
		signal(SIGHUP, SIG_IGN);
	/* Past `ulimit -f`, a write should fail like any other. */
	signal(SIGXFSZ, SIG_IGN);
	return &caught;
}

void signals_start_over(void)
{
	if (!caught)
		return;
	/* Long enough for the second of a pair to arrive. */
	time_sleep_ns(PAIR_NS);
	alarm(0);
	caught = 0;
}

void signals_release(void)
{
	signal(SIGINT, SIG_DFL);
	signal(SIGTERM, SIG_DFL);
}

void signals_forget_output(void)
{
	guarded = NULL;
}
