#include "symbols/binaries.h"

#include <errno.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/vfs.h>

#include "base/unpack.h"
#include "symbols/root.h"

#define VDSO "[vdso]"
/* A process that has ended most likely had the root of one of these many. */
#define ANCESTORS 8
#define ZFS_MAGIC 0x2fc12fc1

void kt_binaries_init(struct kt_binaries *binaries, const struct kt_boot *boot,
		      struct kt_carried *carried, const char *symfs)
{
	*binaries = (struct kt_binaries){ .boot = boot, .carried = carried, .symfs = symfs };
	kt_tasks_init(&binaries->tasks);
}

void kt_binaries_deinit(struct kt_binaries *binaries)
{
	kt_vec_each(opened, &binaries->opened)
		if (opened->tried) {
			kt_binary_deinit(&opened->binary);
			kt_jit_source_deinit(&opened->jit);
		}
	kt_vec_free(&binaries->opened);
	kt_tasks_deinit(&binaries->tasks);
}

/* A file that could not be opened gets another chance with each mapping. */
static void renew(struct kt_binaries *binaries, struct kt_mapping *mapping)
{
	struct kt_object object = kt_tasks_file_of(&binaries->tasks, mapping);
	struct kt_opened *first = NULL;

	for (;;) {
		uint32_t number = kt_intern_find(&binaries->tasks.objects, &object, sizeof(object));
		struct kt_opened *opened =
			number < binaries->opened.count ? &binaries->opened.at[number] : NULL;

		if (!opened || !opened->tried ||
		    (!opened->successor && opened->binary.fd >= 0 &&
		     !kt_binary_has_changed(&opened->binary)))
			break;
		first = first ?: opened;
		/* The kernel's generations have 32 bits. */
		object.generation = opened->successor ?: object.generation + (1ULL << 32);
		first->successor = object.generation;
	}
	mapping->generation = object.generation;
}

bool kt_binaries_event(struct kt_binaries *binaries, const struct kt_event *event)
{
	binaries->now = event->time;
	if (event->type == KT_EVENT_SAMPLE)
		binaries->sampled_tid = event->sample->tid;
	if (event->type == KT_EVENT_MAPPING && !binaries->boot && event->mapping->inode)
		renew(binaries, event->detail);
	return kt_tasks_apply(&binaries->tasks, event);
}

/* Every 64-bit process has the same one as we do. */
static int copy_vdso(void)
{
	const Elf64_Ehdr *image = (const void *)getauxval(AT_SYSINFO_EHDR);
	int fd = image ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (fd < 0 ||
	    kt_write_fully(fd, image, image->e_shoff + image->e_shnum * sizeof(Elf64_Shdr)))
		return fd;
	close(fd);
	return -1;
}

/* On some file systems, stat() gives another device than a mapping does. */
static bool is_on_device(int fd, const struct stat *status, uint64_t device)
{
	struct statfs system;

	return status->st_dev == device ||
	       (!fstatfs(fd, &system) &&
		(system.f_type == OVERLAYFS_SUPER_MAGIC || system.f_type == BTRFS_SUPER_MAGIC ||
		 system.f_type == ZFS_MAGIC));
}

/* A new build often gets the inode of the old one, but then it is younger than `used`. */
static int if_same_file(int fd, const struct kt_object *object, uint64_t used)
{
	struct stat status;

	if (fd < 0 ||
	    (!fstat(fd, &status) && status.st_ino == object->inode &&
	     is_on_device(fd, &status, object->device) &&
	     (uint64_t)status.st_ctim.tv_sec * KT_SECOND + status.st_ctim.tv_nsec <= used))
		return fd;
	close(fd);
	return -1;
}

/* Gives the root of the process, of its sampled thread or of an ancestor, and sets `*id` to whose.
 */
static int nearest_root(const struct kt_binaries *binaries, uint32_t *id)
{
	const struct kt_process *process = kt_tasks_process(&binaries->tasks, *id);
	int root = kt_root_of(*id);

	if (root < 0)
		root = kt_root_of(*id = binaries->sampled_tid);
	for (int i = 0; root < 0 && errno != EMFILE && i < ANCESTORS && process && process->parent;
	     i++) {
		root = kt_root_of(*id = process->parent);
		process = kt_tasks_process(&binaries->tasks, *id);
	}
	return root;
}

static int open_live(const struct kt_object *object, uint32_t pid, const struct kt_region *region,
		     int root, uint64_t used)
{
	int fd = kt_root_open(KT_OUR_ROOT, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, pid,
			      region->start, region->end);
	struct stat status;

	if (fd >= 0 && !fstat(fd, &status) && status.st_ino == object->inode)
		return fd;
	kt_close_at(&fd);
	fd = if_same_file(kt_root_open(root, "%s", object->path), object, used);
	return fd >= 0 ? fd :
			 if_same_file(kt_root_open(KT_OUR_ROOT, "%s", object->path), object, used);
}

/* A recording that ktoll made tells each file's build id, even of two at one path. */
static struct kt_build_id recorded_id(const struct kt_binaries *binaries,
				      const struct kt_object *object)
{
	const struct kt_carried_table *table = kt_carried_find(binaries->carried, object);

	return table && kt_build_id_is_known(&table->build_id) ? table->build_id : object->build_id;
}

static int open_recorded(const struct kt_binaries *binaries, const struct kt_object *object,
			 bool is_vdso)
{
	const struct kt_boot *boot = binaries->boot;
	struct kt_build_id id = recorded_id(binaries, object);
	int fd = -1;

	if (is_vdso && (kt_build_id_is_known(&id) || kt_boot_has_this_kernel(boot)))
		fd = kt_build_check(copy_vdso(), &id);
	else if (!is_vdso && kt_build_id_is_known(&id))
		fd = kt_build_check(kt_root_open(KT_OUR_ROOT, "%s", object->path), &id);
	else if (!is_vdso && kt_boot_is_of_this_host(boot))
		fd = if_same_file(kt_root_open(KT_OUR_ROOT, "%s", object->path), object,
				  (boot->written + 1) * KT_SECOND);
	return fd >= 0 ? fd : kt_build_find(&id, 0, object->path, binaries->symfs);
}

static uint64_t wall_clock_at(uint64_t time)
{
	return kt_clock(CLOCK_REALTIME) - kt_elapsed(time, kt_now());
}

static void open_binary(const struct kt_binaries *binaries, struct kt_binary *binary,
			const struct kt_object *object, uint32_t pid,
			const struct kt_region *region)
{
	/* That of a 32-bit process lies below 4 GiB, and is another one. */
	bool is_vdso = !strcmp(object->path, VDSO) && region->start > UINT32_MAX;
	KT_AUTO_CLOSE int root = -1;
	int fd;

	if (!is_vdso && !kt_object_is_file(object))
		return;
	if (binaries->boot) {
		fd = open_recorded(binaries, object, is_vdso);
	} else if (is_vdso) {
		fd = copy_vdso();
	} else {
		root = nearest_root(binaries, &pid);
		fd = open_live(object, pid, region, root, wall_clock_at(binaries->now));
	}
	if (fd >= 0)
		kt_binary_init(binary, fd, object->path, root, binaries->symfs);
}

/* Nothing tells whether such a file is the recorded one, so it counts only where it was made. */
static int open_recorded_jit_file(const struct kt_binaries *binaries, const char *path)
{
	int fd = -1;

	if (binaries->symfs)
		fd = kt_root_open(KT_OUR_ROOT, "%s/%s", binaries->symfs, path);
	if (binaries->symfs && fd < 0)
		fd = kt_root_open(KT_OUR_ROOT, "%s/%s", binaries->symfs, basename(path));
	return fd < 0 && kt_boot_is_of_this_host(binaries->boot) ?
		       kt_root_open(KT_OUR_ROOT, "%s", path) :
		       fd;
}

static int open_dump(const struct kt_binaries *binaries, const struct kt_process *process,
		     uint32_t pid, int root)
{
	const struct kt_object *dump = kt_tasks_object(&binaries->tasks, process->jitdump - 1);

	if (binaries->boot)
		return open_recorded_jit_file(binaries, dump->path);
	kt_vec_each(region, &process->regions)
		if (region->object == process->jitdump - 1)
			return open_live(dump, pid, region, root, UINT64_MAX);
	return -1;
}

static void open_jit(const struct kt_binaries *binaries, struct kt_jit_source *source, uint32_t pid)
{
	const struct kt_process *process = kt_tasks_process(&binaries->tasks, pid);
	char path[32];
	int dump;

	snprintf(path, sizeof(path), "/tmp/perf-%u.map", pid);
	if (!binaries->boot) {
		uint32_t witness = pid;
		int root = nearest_root(binaries, &witness);

		/* A command and all that it started may be gone, and its parent is this process. */
		if (root < 0 && process && process->born)
			root = kt_root_of(witness = getpid());
		kt_jit_source_init(source, pid, witness, root,
				   process && process->born ?
					   (int64_t)(wall_clock_at(process->born) / KT_SECOND) - 1 :
					   0);
	} else if (!binaries->carried->whole) {
		source->fd = open_recorded_jit_file(binaries, path);
	}
	dump = process && process->jitdump ? open_dump(binaries, process, pid, source->root) : -1;
	if (dump < 0)
		return;
	kt_jit_source_deinit(source);
	*source = (struct kt_jit_source){ dump, true, -1 };
}

const struct kt_opened *kt_binaries_open(struct kt_binaries *binaries, uint32_t pid,
					 const struct kt_region *region)
{
	const struct kt_object *object = kt_tasks_object(&binaries->tasks, region->object);
	struct kt_opened *opened = kt_vec_reach(&binaries->opened, region->object);

	if (!opened || opened->tried)
		return opened;
	*opened = (struct kt_opened){ true, KT_NO_BINARY, KT_NO_JIT_SOURCE };
	errno = 0;
	if (object->is_jit)
		open_jit(binaries, &opened->jit, object->inode);
	else
		open_binary(binaries, &opened->binary, object, pid, region);
	binaries->out_of_descriptors |= errno == EMFILE;
	return opened;
}
