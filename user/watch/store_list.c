#include "watch/store_list.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/time.h"

#define STAMP "[0-9][0-9][0-9][0-9][0-9][0-9][0-9][0-9]T[0-9][0-9][0-9][0-9][0-9][0-9]"
#define CAPTURE_PATTERN STAMP ".[0-9][0-9][0-9]Z" CAPTURE_SUFFIX

int open_below(int dir_fd, const char *path, int flags)
{
	struct open_how how = { flags | O_CLOEXEC,
				.resolve = RESOLVE_BENEATH | RESOLVE_NO_SYMLINKS };

	return (int)syscall(SYS_openat2, dir_fd, path, &how, sizeof(how));
}

bool store_is_capture_name(const char *name)
{
	return !fnmatch(CAPTURE_PATTERN, name, 0);
}

uint64_t store_time_of(const char *name)
{
	struct tm time = { 0 };
	const char *rest = strptime(name, "%Y%m%dT%H%M%S.", &time);

	return rest ? timegm(&time) * NS_PER_S + strtoull(rest, NULL, 10) * NS_PER_MS : 0;
}

static void list_file(int dir_fd, const char *run, const char *name, stored_files *files)
{
	static const char *const patterns[] = { [STORED_CAPTURE] = CAPTURE_PATTERN,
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

/* Both names start with a time. A file's own time does not survive copying. */
static const char *latest_name(const struct stored_run *run)
{
	return run->last_capture ?: basename(run->folder);
}

static int latest_first(const void *a, const void *b)
{
	return strcmp(latest_name(b), latest_name(a));
}

stored_runs store_runs_of(const stored_files *files)
{
	stored_runs runs = { 0 };

	vec_for_each(file, files) {
		if (file->kind == STORED_TEMPORARY)
			continue;
		if (!runs.len || strcmp(vec_last(&runs)->folder, file->run) != 0)
			vec_push(&runs, (struct stored_run){ file->run });
		if (file->kind == STORED_CAPTURE) {
			vec_last(&runs)->last_capture = file->name;
			vec_last(&runs)->captures++;
		}
	}
	vec_sort(&runs, latest_first);
	return runs;
}
