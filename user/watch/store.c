#include "watch/store.h"

#include <ctype.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/output.h"
#include "base/time.h"
#include "base/units.h"
#include "model/json.h"
#include "model/json_value.h"

#define MAX_WORKLOAD 100
/* The last captures of a run are those that tell why it ended. */
#define KEPT_LONGEST 3
#define ABANDONED_NS (3600 * NS_PER_S)

int store_open(struct store *store, struct error *err)
{
	autofree char *path = xasprintf("%s/", store->path);

	for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
		*slash = 0;
		mkdir(path, 0700);
		*slash = '/';
	}
	store->fd = open(store->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	store->lock_fd = store->fd < 0 ? -1 : open_below(store->fd, ".", O_RDONLY);
	if (store->lock_fd < 0 || faccessat(store->fd, ".", W_OK, AT_EACCESS) < 0)
		return fail(err, errno, "cannot keep a store in %s: %m; choose another with --dir",
			    store->path);
	if (flock(store->lock_fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK)
		return fail(err, EBUSY,
			    "another `lull watch` keeps its store in %s; choose another with --dir",
			    store->path);
	store_prune(store, true);
	return 0;
}

void store_close(struct store *store)
{
	close_if_open(&store->fd);
	close_if_open(&store->lock_fd);
}

bool store_is_gone(const struct store *store)
{
	struct stat st;

	return fstat(store->fd, &st) < 0 || !st.st_nlink;
}

int store_reopen(struct store *store, struct error *err)
{
	struct store fresh = *store;
	int ret = store_open(&fresh, err);

	store_close(ret < 0 ? &fresh : store);
	if (ret == 0)
		*store = fresh;
	return ret;
}

static uint64_t in_order(const struct store *store, uint64_t time_ns)
{
	uint64_t floor_ns = store->floor_ns + (time_now_ns() - store->floor_set_ns) / 2;

	return time_read_ns(CLOCK_REALTIME) < floor_ns ? floor_ns : time_ns;
}

void store_keep_order(struct store *store, uint64_t time_ns)
{
	store->floor_ns = MAX(in_order(store, time_ns), time_ns);
	store->floor_set_ns = time_now_ns();
}

/* "20300102T030405.678Z": it sorts by time, and has no colon to trouble scp or tar. */
static struct figure stamp(uint64_t time_ns)
{
	struct figure time = show_time(time_ns), compact = { 0 };

	for (size_t from = 0, to = 0; time.text[from]; from++)
		if (!strchr("-:", time.text[from]))
			compact.text[to++] = time.text[from];
	return compact;
}

char *store_run_name(const struct jvm_info *jvm)
{
	const char *main = basename(jvm->main ?: "");
	autofree char *workload = xasprintf("%.*s", MAX_WORKLOAD, *main ? main : "unknown");

	for (char *at = workload; *at; at++)
		if (!isalnum((unsigned char)*at) && (at == workload || !strchr(".-", *at)))
			*at = '_';
	return xasprintf("%s/%.15sZ-%d", workload, stamp(jvm->start_time_ns).text, jvm->pid);
}

stored_files store_list_run(const struct store *store, const char *run)
{
	autoclose int fd = open_below(store->fd, run, O_PATH | O_DIRECTORY);

	return store_list(fd);
}

int store_open_capture(const struct store *store, const char *run, const char *name)
{
	autofree char *path = xasprintf("%s/%s", run, name);

	return store_is_capture_name(name) ? open_below(store->fd, path, O_RDONLY | O_NONBLOCK) :
					     -1;
}

/* Its folders are made anew each time, since pruning or the user may have removed them. */
static int open_run(const struct store *store, const char *run)
{
	const char *folder = basename(run);
	autofree char *workload = xasprintf("%.*s", (int)(folder - run - 1), run);
	autoclose int fd = -1;
	int run_fd;

	if (mkdirat(store->fd, workload, 0700) < 0 && errno != EEXIST)
		return -errno;
	fd = open_below(store->fd, workload, O_PATH | O_DIRECTORY);
	if (fd < 0 || (mkdirat(fd, folder, 0700) < 0 && errno != EEXIST))
		return -errno;
	run_fd = open_below(fd, folder, O_PATH | O_DIRECTORY);
	return run_fd < 0 ? -errno : run_fd;
}

static long write_file(uint64_t time_ns, int dir_fd, const char *name,
		       const struct capture *capture, const struct history *history)
{
	autofree char *path = xasprintf("/proc/self/fd/%d/%s", dir_fd, name);
	/* Without output_open(), which would write into a FIFO or a device of that name. */
	autooutput struct output output = { .name = path, .fd = -1 };
	struct timespec time = { (time_t)(time_ns / NS_PER_S), (long)(time_ns % NS_PER_S) };
	struct error ignored;
	struct stat st;

	TRY(output_begin(&output, capture, &ignored));
	if (capture)
		capture_write_json(capture, output.file);
	else
		json_put(json_of_history(history), output.file);
	TRY(output_finish(&output, &ignored));
	futimens(output.fd, (struct timespec[]){ time, time });
	return fstat(output.fd, &st) < 0 ? -errno : st.st_size;
}

void store_account(struct store *store, int64_t growth)
{
	store->bytes = MAX((int64_t)store->bytes + growth, 0);
}

static int put(struct store *store, const char *run, const char *name,
	       const struct capture *capture, const struct history *history, struct error *err)
{
	autoclose int fd = open_run(store, run);
	struct stat old;
	bool replaces = fstatat(fd, name, &old, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(old.st_mode);
	long size = fd < 0 ? fd :
			     write_file(in_order(store, time_read_ns(CLOCK_REALTIME)), fd, name,
					capture, history);

	if (size < 0)
		return fail(err, (int)-size, "cannot add to the store in %s/%s: %s; %s",
			    store->path, run, strerror((int)-size),
			    size == -ENOSPC || size == -EDQUOT ?
				    "free some space, or lower --max-size" :
				    "it must be a real directory, and writable");
	store_account(store, size - (replaces ? old.st_size : 0));
	return 0;
}

char *store_path(const struct store *store, const char *run, const char *name)
{
	int length = (int)strlen(store->path);
	bool is_top = !strcmp(run, ".");

	while (length && store->path[length - 1] == '/')
		length--;
	return xasprintf("%.*s/%s%s%s", length, store->path, is_top ? "" : run, is_top ? "" : "/",
			 name);
}

int store_put_capture(struct store *store, const char *run, const struct capture *capture,
		      char **path, struct error *err)
{
	autofree char *name =
		xasprintf("%s" CAPTURE_SUFFIX, stamp(in_order(store, capture->time_ns)).text);

	*path = store_path(store, run, name);
	return put(store, run, name, capture, NULL, err);
}

int store_put_history(struct store *store, const char *run, const struct history *history,
		      struct error *err)
{
	return put(store, run, HISTORY_FILE, NULL, history, err);
}

int store_get_history(const struct store *store, const char *run, struct history *history,
		      struct error *err)
{
	autofree char *relative = xasprintf("%s/" HISTORY_FILE, run);
	autofree char *path = store_path(store, run, HISTORY_FILE);
	autoclose int fd = open_below(store->fd, relative, O_RDONLY | O_NONBLOCK);

	if (fd < 0)
		return fail(err, errno, "cannot read %s: %m", path);
	return history_load(fd, path, history, err);
}

static int by_turn_to_go(const void *a, const void *b)
{
	const struct stored_file *one = a, *other = b;

	return COMPARE(one->later < KEPT_LONGEST, other->later < KEPT_LONGEST) ?:
		       COMPARE(one->written_ns, other->written_ns);
}

/* Its folders go too, if nothing is left in them. */
static bool delete_file(const struct store *store, const struct stored_file *file)
{
	const char *folder = basename(file->run);
	autofree char *workload = xasprintf("%.*s", (int)(folder - file->run - 1), file->run);
	autoclose int above = open_below(store->fd, workload, O_PATH | O_DIRECTORY);
	autoclose int fd = open_below(above, folder, O_PATH | O_DIRECTORY);

	if (unlinkat(fd, file->name, 0) < 0)
		return false;
	if (unlinkat(above, folder, AT_REMOVEDIR) == 0)
		unlinkat(store->fd, workload, AT_REMOVEDIR);
	return true;
}

/* Files of the same names in other places are not the store's. */
static bool is_own(const struct stored_file *file)
{
	return strchr(file->run, '/');
}

void store_prune(struct store *store, bool idle)
{
	uint64_t now_ns = in_order(store, time_read_ns(CLOCK_REALTIME));
	stored_files files = store_list(store->fd);
	uint64_t latest_ns = 0;
	bool over;

	store->bytes = 0;
	vec_sort(&files, by_turn_to_go);
	vec_for_each(file, &files) {
		uint64_t age_ns = now_ns - MIN(now_ns, file->written_ns);
		bool stale = file->kind == STORED_TEMPORARY ? idle || age_ns > ABANDONED_NS :
							      age_ns > store->max_age_ns;

		if (!is_own(file) || (stale && delete_file(store, file)))
			file->bytes = 0;
		store->bytes += file->bytes;
		/* The clock may have been set back while lull was not running. */
		if (file->bytes && !store->floor_ns && file->kind == STORED_CAPTURE &&
		    store_time_of(file->name) < now_ns + store->max_age_ns)
			latest_ns = MAX(latest_ns, store_time_of(file->name) + NS_PER_MS);
	}
	if (latest_ns)
		store_keep_order(store, latest_ns);
	/* It goes a tenth further, so that a full store is not listed after every capture. */
	over = store->bytes > store->max_bytes;
	vec_for_each(file, &files) {
		uint64_t goal =
			store->max_bytes - (file->later < KEPT_LONGEST ? 0 : store->max_bytes / 10);

		if (over && store->bytes > goal && file->bytes && file->kind != STORED_TEMPORARY &&
		    delete_file(store, file))
			store->bytes -= file->bytes;
	}
	stored_files_free(&files);
}
