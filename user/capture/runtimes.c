#include "capture/runtimes.h"

#include <jansson.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "base/util.h"
#include "symbols/root.h"

#define CONFIG_MAX (1 << 20)
#define LIST_MAX (16 << 20)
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

/* Finds the entry that ends in the separator, the id and `end`, and gives what comes before. */
static bool find_log(const char *folder, char separator, const char *id, const char *end,
		     char start[KT_CGROUP_NAME_SIZE])
{
	KT_AUTO_CLOSEDIR DIR *entries = opendir(folder);
	char tail[NAME_MAX + 1];
	int length = snprintf(tail, sizeof(tail), "%c%s%s", separator, id, end);

	for (const struct dirent *entry; entries && (entry = readdir(entries));) {
		int before = (int)strlen(entry->d_name) - length;

		if (before > 0 && !strcmp(entry->d_name + before, tail))
			return snprintf(start, KT_CGROUP_NAME_SIZE, "%.*s", before, entry->d_name) >
			       0;
	}
	return false;
}

/* NAMESPACE_POD_UID, made before the pod starts. No name in Kubernetes has an underscore. */
static bool name_pod(const char *uid, char name[KT_CGROUP_NAME_SIZE])
{
	char *gap = find_log("/var/log/pods", '_', uid, "", name) ? strchr(name, '_') : NULL;

	if (gap)
		*gap = '/';
	return gap;
}

/* POD_NAMESPACE_CONTAINER-ID.log, which the kubelet makes only after the container has started. */
static bool name_from_log(const char *id, char name[KT_CGROUP_NAME_SIZE])
{
	char start[KT_CGROUP_NAME_SIZE];
	const char *gap = find_log("/var/log/containers", '-', id, ".log", start) ?
				  strrchr(start, '_') :
				  NULL;

	return gap && snprintf(name, KT_CGROUP_NAME_SIZE, "%s", gap + 1) > 0;
}

static bool name_id(enum kt_id_kind kind, const char *id, char name[KT_CGROUP_NAME_SIZE])
{
	if (kind == KT_ID_POD)
		return name_pod(id, name);
	for (size_t i = 0; i < KT_COUNT(configs); i++)
		if (configs[i].kind == kind && name_from_config(&configs[i], id, name))
			return true;
	if (kind == KT_ID_CONTAINER_IN_POD)
		return name_from_log(id, name);
	return name_from_list(lists[0], id, name) || name_from_list(lists[1], id, name);
}

const char *kt_runtime_name(const char *path, char out[KT_CGROUP_NAME_SIZE])
{
	return kt_container_name_with(path, name_id, out);
}
