#include "probe/probes.h"

#include "probe/links.h"
#include "probe/skeleton.h"

#include <lull.skel.h>

enum program { PHASES, PAGES, NR_PROGRAMS };

struct probes {
	struct lull_bpf *bpf;
	struct ring_buffer *ring;
	struct links links;
	record_handler *handle;
	void *context;
};

static int place(const struct image *image, const struct probe_set *set,
		 struct placement placements[NR_PROGRAMS], struct error *err)
{
	vec_for_each(spec, &set->specs) {
		size_t index = spec - set->specs.items;
		int count = index < LULL_MAX_SITES ?
				    placement_add(&placements[spec->site.subject >= SUBJECT_REGION],
						  image, spec->function, spec->address, index) :
				    -ESTALE;

		if (!count && !spec->optional)
			return fail(err, ENOENT, "%s has no function %s to probe; use --clock poll",
				    image_path(image), spec->function);
		if (count < 0)
			return fail(
				err, ESTALE,
				"the code of %s in %s is not what the JVM runs; use --clock poll",
				spec->function, image_path(image));
	}
	return 0;
}

static struct bpf_program *program_of(const struct probes *probes, enum program program)
{
	return program == PHASES ? probes->bpf->progs.on_phase : probes->bpf->progs.on_page;
}

static int load(struct probes *probes, const struct probe_set *set,
		const struct placement placements[NR_PROGRAMS], int attach_type)
{
	int ret;

	links_quiet_libbpf();
	lull_bpf__destroy(probes->bpf);
	probes->bpf = lull_bpf__open();
	if (!probes->bpf)
		return -errno;
	for (size_t i = 0; i < set->specs.len && i < LULL_MAX_SITES; i++)
		probes->bpf->rodata->sites[i] = set->specs.items[i].site;
	probes->bpf->rodata->layout = set->layout;
	TRY(bpf_map__set_max_entries(probes->bpf->maps.records, set->ring_bytes));
	for (int i = 0; i < NR_PROGRAMS; i++) {
		TRY(bpf_program__set_autoload(program_of(probes, i), placements[i].count));
		TRY(bpf_program__set_expected_attach_type(program_of(probes, i), attach_type));
	}
	ret = lull_bpf__load(probes->bpf);
	/* Without rights it is EPERM. */
	return ret == -EACCES ? -ENOEXEC : ret;
}

static int on_record(void *context, void *record, size_t size)
{
	const struct probes *probes = context;

	if (probes->handle && size == sizeof(struct lull_record))
		probes->handle(record, probes->context);
	return 0;
}

static int load_and_attach(struct probes *probes, const struct image *image, int pid,
			   const struct probe_set *set,
			   const struct placement placements[NR_PROGRAMS])
{
	bool multi;

	TRY(load(probes, set, placements, ATTACH_UPROBE_MULTI));
	if (set->rehearsal)
		return 0;
	multi = links_can_share(program_of(probes, PHASES));
	if (!multi)
		TRY(load(probes, set, placements, 0));
	probes->ring =
		ring_buffer__new(bpf_map__fd(probes->bpf->maps.records), on_record, probes, NULL);
	if (!probes->ring)
		return -errno;
	/* Pages first, so that a phase that is reported has all its pages reported. */
	for (int i = PAGES; i >= PHASES; i--)
		TRY(links_attach(&probes->links, program_of(probes, i), multi, image, pid,
				 &placements[i]));
	return 0;
}

static int bpf_failed(int code, struct error *err)
{
	return links_failed(code, "5.15", "use --clock poll", err);
}

int probes_attach(const struct image *image, int pid, const struct probe_set *set,
		  struct probes **out, struct error *err)
{
	struct placement placements[NR_PROGRAMS] = { 0 };
	struct probes *probes;
	int ret;

	TRY(place(image, set, placements, err));
	probes = xcalloc(1, sizeof(*probes));
	ret = load_and_attach(probes, image, pid, set, placements);
	if (ret == 0) {
		*out = probes;
		return 0;
	}
	probes_detach(probes, false);
	return bpf_failed(ret, err);
}

int probes_check_kernel(struct error *err)
{
	const struct placement all[NR_PROGRAMS] = { { .count = 1 }, { .count = 1 } };
	struct probes probes = { 0 };
	int ret = load(&probes, &(struct probe_set){ .ring_bytes = MEM_PAGE }, all, 0);

	lull_bpf__destroy(probes.bpf);
	return ret ? bpf_failed(ret, err) : 0;
}

bool probes_need_admin(void)
{
	const struct placement one[NR_PROGRAMS] = { { .count = 1 } };
	struct probes probes = { 0 };
	bool multi = load(&probes, &(struct probe_set){ .ring_bytes = MEM_PAGE }, one,
			  ATTACH_UPROBE_MULTI) == 0 &&
		     links_can_share(program_of(&probes, PHASES));

	lull_bpf__destroy(probes.bpf);
	return !multi;
}

void probes_detach(struct probes *probes, bool exiting)
{
	if (!probes)
		return;
	links_close(&probes->links, exiting);
	ring_buffer__free(probes->ring);
	lull_bpf__destroy(probes->bpf);
	free(probes);
}

const volatile struct lull_state *probes_state(const struct probes *probes)
{
	return &probes->bpf->bss->state;
}

int probes_fd(const struct probes *probes)
{
	return bpf_map__fd(probes->bpf->maps.records);
}

void probes_poll(struct probes *probes, int timeout_ms, record_handler *handle, void *context)
{
	probes->handle = handle;
	probes->context = context;
	/* Few records wake a reader. The rest are taken when the wait is over. */
	if (ring_buffer__poll(probes->ring, timeout_ms) <= 0)
		ring_buffer__consume(probes->ring);
}
