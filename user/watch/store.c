#include "watch/store.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/openat2.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/output.h"
#include "base/time.h"
#include "base/units.h"
#include "model/json.h"
#include "model/json_value.h"

#define MAX_WORKLOAD 100
#define STAMP "[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]T[0-9][0-9][0-9][0-9][0-9][0-9]"
/* The last captures of a run are those that tell why it ended. */
#define KEPT_LONGEST 3
#define ABANDONED_NS (3600 * NS_PER_S)

static int open_below(int dir_fd, const char *path, int flags)
{
	struct open_how how = { flags | O_CLOEXEC,
				.resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS };

	return (int)syscall(SYS_openat2, dir_fd, path, &how, sizeof(how));
}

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
	const char *main = jvm->main ? basename(jvm->main) : "";
	autofree char *workload = xasprintf("%.*s", MAX_WORKLOAD, *main ? main : "unknown");

	for (char *at = workload; *at; at++)
		if (!isalnum((unsigned char)*at) && (at == workload || !strchr(".-", *at)))
			*at = '_';
	return xasprintf("%s/%.15sZ-%d", workload, stamp(jvm->start_time_ns).text, jvm->pid);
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

static long write_file(int dir_fd, const char *name, const struct capture *capture,
		       const struct history *history)
{
	autofree char *path = xasprintf("/proc/self/fd/%d/%s", dir_fd, name);
	/* Without output_open(), which would write into a FIFO or a device of that name. */
	autooutput struct output output = { .name = path, .fd = -1 };
	struct error ignored;
	struct stat st;

	TRY(output_begin(&output, capture, &ignored));
	if (capture)
		capture_write_json(capture, output.file);
	else
		json_put(json_of_history(history), output.file);
	TRY(output_finish(&output, &ignored));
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
	long size = fd < 0 ? fd : write_file(fd, name, capture, history);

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
	autofree char *name = xasprintf("%s.lull", stamp(capture->time_ns).text);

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

static void list_file(int dir_fd, const char *run, const char *name, stored_files *files)
{
	static const char *const patterns[] = { [STORED_CAPTURE] = STAMP ".[0-9][0-9][0-9]Z.lull",
						[STORED_HISTORY] = HISTORY_FILE,
						[STORED_TEMPORARY] = ".lull-??????" };
	struct stat st;

	for (enum stored_kind kind = 0; kind < ARRAY_SIZE(patterns); kind++) {
		if (fnmatch(patterns[kind], name, 0) != 0 ||
		    fstatat(dir_fd, name, &st, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(st.st_mode))
			continue;
		vec_push(files,
			 (struct stored_file){ kind, xstrdup(run), .bytes = st.st_size,
					       st.st_mtim.tv_sec * NS_PER_S + st.st_mtim.tv_nsec });
		snprintf(vec_last(files)->name, sizeof(files->items->name), "%.31s", name);
	}
}

/* NOLINTNEXTLINE(misc-no-recursion): two deep */
static void list_folder(int top_fd, const char *folder, int depth, stored_files *files)
{
	bool is_run = !depth || !fnmatch(STAMP "Z-[1-9]*", basename(folder), 0);
	DIR *dir = fdopendir(open_below(top_fd, folder, O_RDONLY | O_DIRECTORY));

	for (const struct dirent *entry; dir && (entry = readdir(dir));) {
		if (is_run)
			list_file(dirfd(dir), folder, entry->d_name, files);
		if (depth < 2 && entry->d_type != DT_REG && entry->d_name[0] != '.') {
			autofree char *below = depth ? xasprintf("%s/%s", folder, entry->d_name) :
						       xstrdup(entry->d_name);

			list_folder(top_fd, below, depth + 1, files);
		}
	}
	if (dir)
		closedir(dir);
}

static int by_run_and_name(const void *a, const void *b)
{
	const struct stored_file *one = a, *other = b;

	return strcmp(one->run, other->run) ?: strcmp(one->name, other->name);
}

stored_files store_list(int dir_fd)
{
	stored_files files = { 0 };

	list_folder(dir_fd, ".", 0, &files);
	vec_sort(&files, by_run_and_name);
	for (size_t i = files.len; i-- > 1;) {
		const struct stored_file *next = &files.items[i];

		if (!strcmp(files.items[i - 1].run, next->run))
			files.items[i - 1].later = next->later + (next->kind == STORED_CAPTURE);
	}
	return files;
}

void stored_files_free(stored_files *files)
{
	vec_for_each(file, files)
		free(file->run);
	vec_free(files);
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
	uint64_t now_ns = time_read_ns(CLOCK_REALTIME);
	stored_files files = store_list(store->fd);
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
	}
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
