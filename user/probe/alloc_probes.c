#include "probe/alloc_probes.h"

#include "base/time.h"
#include "probe/links.h"
#include "probe/skeleton.h"

#include <alloc.skel.h>

struct alloc_probes {
	const struct image *image;
	int pid;
	struct alloc_bpf *bpf;
	struct ring_buffer *ring;
	struct placement allocations, purges, passes;
	struct links lasting, sampling;
	bool shares_links;
	sample_handler *handle;
	void *context;
	uint64_t drain_began_ns;
};

static int place_one(const struct image *image, struct placement *placement, const char *function,
		     uint64_t cookie, struct error *err)
{
	int count = placement_add(placement, image, function, 0, cookie);

	if (count < 0)
		return fail(err, ESTALE,
			    "the code of %s in %s is not what the JVM runs; restart the JVM",
			    function, image_path(image));
	return count ? 0 :
		       fail(err, ENOENT,
			    "%s has no function %s to probe; use another build of the JDK",
			    image_path(image), function);
}

static int place(struct alloc_probes *probes, const struct sampling_plan *sample,
		 const struct follow_plan *follow, struct error *err)
{
	const struct image *image = probes->image;

	for (size_t i = 0; i < ARRAY_SIZE(sample->functions); i++)
		TRY(place_one(image, &probes->allocations, sample->functions[i], i, err));
	for (const char *const *function = sample->cleanups; *function; function++)
		if (image_address(image, *function) != UNKNOWN)
			TRY(place_one(image, &probes->purges, *function, FREES_REDEFINED, err));
	/* Where there is no function for it, as on JDK 11, it is done just before the purge. */
	TRY(place_one(image, &probes->purges, sample->purge,
		      FREES_UNLOADED | (probes->purges.count ? 0 : FREES_REDEFINED), err));
	for (size_t i = 0; follow && i < follow->count; i++)
		TRY(place_one(image, &probes->passes, follow->functions[i], i, err));
	return 0;
}

static int load(struct alloc_probes *probes, const struct sampling_plan *sample,
		const struct follow_plan *follow, int attach_type)
{
	struct bpf_program *program;
	int ret;

	alloc_bpf__destroy(probes->bpf);
	probes->bpf = alloc_bpf__open();
	if (!probes->bpf)
		return -errno;
	probes->bpf->rodata->at = sample->layout;
	probes->bpf->rodata->references = sample->references;
	if (follow) {
		memcpy(probes->bpf->rodata->passes, follow->passes, sizeof(follow->passes));
		probes->bpf->rodata->heap = follow->layout;
	}
	TRY(bpf_map__set_max_entries(probes->bpf->maps.samples, sample->ring_bytes));
	TRY(bpf_program__set_autoload(probes->bpf->progs.on_collector, probes->passes.count));
	bpf_object__for_each_program(program, probes->bpf->obj)
		TRY(bpf_program__set_expected_attach_type(program, attach_type));
	ret = alloc_bpf__load(probes->bpf);
	/* Without rights it is EPERM. */
	return ret == -EACCES || ret == -EINVAL ? -ENOEXEC : ret;
}

/* It ends the drain at the first sample that is newer, since threads may send them without end. */
static int on_record(void *context, void *record, size_t size)
{
	const struct alloc_probes *probes = context;
	const struct lull_sample *sample = record;

	if (size >= sizeof(*sample) && sample->stack_bytes <= size - sizeof(*sample))
		probes->handle(sample, (const uint8_t *)(sample + 1), probes->context);
	return sample->time_ns > probes->drain_began_ns ? -EAGAIN : 0;
}

static int attach(struct alloc_probes *probes, struct links *links,
		  const struct bpf_program *program, const struct placement *at)
{
	return links_attach(links, program, probes->shares_links, probes->image, probes->pid, at);
}

static int load_and_attach(struct alloc_probes *probes, const struct sampling_plan *sample,
			   const struct follow_plan *follow)
{
	links_quiet_libbpf();
	TRY(load(probes, sample, follow, ATTACH_UPROBE_MULTI));
	probes->shares_links = links_can_share(probes->bpf->progs.on_purge);
	if (!probes->shares_links)
		TRY(load(probes, sample, follow, 0));
	probes->ring =
		ring_buffer__new(bpf_map__fd(probes->bpf->maps.samples), on_record, probes, NULL);
	if (!probes->ring)
		return -errno;
	TRY(attach(probes, &probes->lasting, probes->bpf->progs.on_purge, &probes->purges));
	return attach(probes, &probes->lasting, probes->bpf->progs.on_collector, &probes->passes);
}

static int bpf_failed(const struct alloc_probes *probes, int code, struct error *err)
{
	if (probes->passes.count)
		return links_failed(code, "5.17", "--live needs Linux 5.17, so leave it out", err);
	return links_failed(code, "5.15", "use Linux 5.15 or later", err);
}

int alloc_probes_open(const struct image *image, int pid, const struct sampling_plan *sample,
		      const struct follow_plan *follow, struct alloc_probes **out,
		      struct error *err)
{
	struct alloc_probes *probes = *out = xcalloc(1, sizeof(*probes));
	int ret;

	*probes = (struct alloc_probes){ image, pid };
	TRY(place(probes, sample, follow, err));
	ret = load_and_attach(probes, sample, follow);
	return ret < 0 ? bpf_failed(probes, ret, err) : 0;
}

void alloc_probes_close(struct alloc_probes *probes)
{
	if (!probes)
		return;
	links_close(&probes->sampling, false);
	links_close(&probes->lasting, false);
	ring_buffer__free(probes->ring);
	alloc_bpf__destroy(probes->bpf);
	free(probes);
}

int alloc_probes_attach(struct alloc_probes *probes, struct error *err)
{
	int ret = attach(probes, &probes->sampling, probes->bpf->progs.on_allocation,
			 &probes->allocations);

	return ret < 0 && ret != -ESRCH ? bpf_failed(probes, ret, err) : ret;
}

void alloc_probes_detach(struct alloc_probes *probes)
{
	links_close(&probes->sampling, false);
}

volatile struct lull_sampling *alloc_probes_sampling(const struct alloc_probes *probes)
{
	return &probes->bpf->bss->sampling;
}

volatile struct lull_following *alloc_probes_following(const struct alloc_probes *probes)
{
	return &probes->bpf->bss->following;
}

/* If it fails, the thread's first sample is missed. */
void alloc_probes_set_thread(struct alloc_probes *probes, vaddr_t thread,
			     const struct lull_thread *state)
{
	bpf_map_update_elem(bpf_map__fd(probes->bpf->maps.threads), &thread, state, BPF_ANY);
}

/* The map has room for every slot. */
void alloc_probes_offer_slot(struct alloc_probes *probes, uint32_t slot)
{
	bpf_map_update_elem(bpf_map__fd(probes->bpf->maps.free_slots), NULL, &slot, BPF_ANY);
}

void alloc_probes_drain(struct alloc_probes *probes, sample_handler *handle, void *context)
{
	probes->handle = handle;
	probes->context = context;
	probes->drain_began_ns = time_now_ns();
	ring_buffer__consume(probes->ring);
}
