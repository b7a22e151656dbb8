#include "capture/runtimes.h"

#include <jansson.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/util.h"
#include "symbols/root.h"

#define CONFIG_MAX (1 << 20)
#define LIST_MAX (16 << 20)
/* Two changes within a tick leave a folder the same time. */
#define FILE_TIME_STEP (20 * KT_MS)
#define CONTAINERD_TASKS "containerd/io.containerd.runtime.v2.task/"
#define STORAGE "containers/storage/overlay-containers"
#define DOCKER "/var/lib/docker/containers"

/* FOLDER/ID/FILE. A runtime writes it before the container starts. */
static const struct config {
	enum kt_id_kind kind;
	const char *folder;
	const char *file;
	const char *keys[3];
} configs[] = {
	{ KT_ID_CONTAINER_IN_POD,
	  "/run/" CONTAINERD_TASKS "k8s.io",
	  "config.json",
	  { "annotations", "io.kubernetes.cri.container-name" } },
	{ KT_ID_CONTAINER_IN_POD,
	  "/run/k3s/" CONTAINERD_TASKS "k8s.io",
	  "config.json",
	  { "annotations", "io.kubernetes.cri.container-name" } },
	{ KT_ID_CONTAINER_IN_POD,
	  "/run/" STORAGE,
	  "userdata/config.json",
	  { "annotations", "io.kubernetes.container.name" } },
	{ KT_ID_CONTAINER_IN_POD,
	  DOCKER,
	  "config.v2.json",
	  { "Config", "Labels", "io.kubernetes.container.name" } },
	{ KT_ID_CONTAINER, DOCKER, "config.v2.json", { "Name" } },
	{ KT_ID_CONTAINER,
	  "/run/" CONTAINERD_TASKS "default",
	  "config.json",
	  { "annotations", "nerdctl/name" } },
};

/* The second has those that are removed when they end. */
static const char *const lists[] = {
	"/var/lib/" STORAGE "/containers.json",
	"/var/lib/" STORAGE "/volatile-containers.json",
};

/* Takes the descriptor, which may be -1. */
static char *read_whole(int descriptor, off_t most)
{
	KT_AUTO_CLOSE int fd = descriptor;
	struct stat status;
	char *text;

	if (fd < 0 || fstat(fd, &status) || status.st_size > most)
		return NULL;
	text = malloc(status.st_size + 1);
	if (text) {
		ssize_t length = read(fd, text, status.st_size);

		text[MAX(length, 0)] = '\0';
	}
	return text;
}

/* Docker's names begin with a slash. */
static bool give(const json_t *value, char name[KT_CGROUP_NAME_SIZE])
{
	const char *text = json_string_value(value) ?: "";

	return snprintf(name, KT_CGROUP_NAME_SIZE, "%s", text + (*text == '/')) > 0;
}

static bool name_from_config(const struct config *config, const char *id,
			     char name[KT_CGROUP_NAME_SIZE])
{
	KT_AUTO_FREE char *text =
		read_whole(kt_root_open(KT_OUR_ROOT, "%s/%s/%s", config->folder, id, config->file),
			   CONFIG_MAX);
	json_auto_t *whole = text ? json_loads(text, 0, NULL) : NULL;
	const json_t *value = whole;

	for (size_t i = 0; i < KT_COUNT(config->keys) && config->keys[i]; i++)
		value = json_object_get(value, config->keys[i]);
	return give(value, name);
}

/* One list has all containers, so only the one entry is parsed. Its id comes first. */
static bool name_from_list(const char *list, const char *id, char name[KT_CGROUP_NAME_SIZE])
{
	KT_AUTO_FREE char *text = read_whole(kt_root_open(KT_OUR_ROOT, "%s", list), LIST_MAX);
	json_auto_t *entry = NULL;
	char start[128];
	const char *at;

	snprintf(start, sizeof(start), "{\"id\":\"%s\"", id);
	at = text ? strstr(text, start) : NULL;
	if (at)
		entry = json_loadb(at, strnlen(at, CONFIG_MAX), JSON_DISABLE_EOF_CHECK, NULL);
	return give(json_array_get(json_object_get(entry, "names"), 0), name);
}

static void refresh(struct kt_listing *listing, const char *folder)
{
	KT_AUTO_CLOSEDIR DIR *entries = NULL;
	struct stat status = { 0 };
	uint64_t changed;

	stat(folder, &status);
	changed = status.st_ctim.tv_sec * KT_SECOND + status.st_ctim.tv_nsec;
	if (changed && changed == listing->changed)
		return;
	listing->changed = changed + FILE_TIME_STEP < kt_clock(CLOCK_REALTIME) ? changed : 0;
	listing->names.count = 0;
	kt_buffer_add(&listing->names, "/", 1);
	entries = opendir(folder);
	for (const struct dirent *entry; entries && (entry = readdir(entries));) {
		kt_buffer_add(&listing->names, entry->d_name, strlen(entry->d_name));
		kt_buffer_add(&listing->names, "/", 1);
	}
}

/* Finds the entry that ends in the separator, the id and `end`, and gives what comes before. */
static bool find_log(struct kt_listing *listing, const char *folder, char separator, const char *id,
		     const char *end, char start[KT_CGROUP_NAME_SIZE])
{
	const struct kt_buffer *names = &listing->names;
	const char *found, *entry;
	char tail[NAME_MAX + 1];

	refresh(listing, folder);
	snprintf(tail, sizeof(tail), "%c%s%s/", separator, id, end);
	found = names->bad ? NULL : memmem(names->at, names->count, tail, strlen(tail));
	if (!found)
		return false;
	entry = (const char *)memrchr(names->at, '/', found - names->at) + 1;
	return snprintf(start, KT_CGROUP_NAME_SIZE, "%.*s", (int)(found - entry), entry) > 0;
}

/* NAMESPACE_POD_UID, made before the pod starts. No name in Kubernetes has an underscore. */
static bool name_pod(struct kt_listing *logs, const char *uid, char name[KT_CGROUP_NAME_SIZE])
{
	char *gap = find_log(logs, "/var/log/pods", '_', uid, "", name) ? strchr(name, '_') : NULL;

	if (gap)
		*gap = '/';
	return gap;
}

/* POD_NAMESPACE_CONTAINER-ID.log, which the kubelet makes only after the container has started. */
static bool name_from_log(struct kt_listing *logs, const char *id, char name[KT_CGROUP_NAME_SIZE])
{
	char start[KT_CGROUP_NAME_SIZE];
	const char *gap = find_log(logs, "/var/log/containers", '-', id, ".log", start) ?
				  strrchr(start, '_') :
				  NULL;

	return gap && snprintf(name, KT_CGROUP_NAME_SIZE, "%s", gap + 1) > 0;
}

static bool name_id(void *context, enum kt_id_kind kind, const char *id,
		    char name[KT_CGROUP_NAME_SIZE])
{
	struct kt_runtimes *runtimes = context;

	if (kind == KT_ID_POD)
		return name_pod(&runtimes->pod_logs, id, name);
	for (size_t i = 0; i < KT_COUNT(configs); i++)
		if (configs[i].kind == kind && name_from_config(&configs[i], id, name))
			return true;
	if (kind == KT_ID_CONTAINER_IN_POD)
		return name_from_log(&runtimes->container_logs, id, name);
	return name_from_list(lists[0], id, name) || name_from_list(lists[1], id, name);
}

void kt_runtimes_deinit(struct kt_runtimes *runtimes)
{
	kt_buffer_free(&runtimes->pod_logs.names);
	kt_buffer_free(&runtimes->container_logs.names);
}

const char *kt_runtime_name(struct kt_runtimes *runtimes, const char *path,
			    char out[KT_CGROUP_NAME_SIZE])
{
	return kt_container_name_with(path, name_id, runtimes, out);
}
