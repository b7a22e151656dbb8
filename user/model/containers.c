#include "model/containers.h"

#include <ctype.h>
#include <string.h>

#include "base/util.h"

#define HEX "0123456789abcdef"
#define ID_LENGTH 64
#define SHORT_ID 12
#define UID_LENGTH 36
#define STATIC_UID_LENGTH 32 /* A static pod has a hash for a UID. */
#define SHORT_UID 8
#define MONITOR "conmon"
#define WHOLE KT_CGROUP_NAME_SIZE

enum place { AFTER_OTHER, AFTER_POD, AFTER_CONTAINER };

/*
 * A name grows a folder at a time. Folders of no known form go in as they are, and are taken out
 * again if they turn out only to lead to a container. Slices are taken out before units too, since
 * a slice's name holds those of its parents.
 */
struct name {
	char *text;
	size_t length;
	size_t before_unit; /* The lengths to go back to. */
	size_t before_container;
	size_t before_daemon;
	const char *parent;
	enum place after;
	kt_id_namer *namer;
	void *context;
};

struct form {
	const char *start;
	const char *label;
};

/* Each is followed by "-ID", "-ID.scope" or ":ID". */
static const struct form runtimes[] = {
	{ "docker", "docker" },		{ "cri-containerd", "containerd" },
	{ "nerdctl", "containerd" },	{ "crio", "crio" },
	{ "crio-conmon", MONITOR },	{ "libpod", "podman" },
	{ "libpod-payload", "podman" }, { "libpod-conmon", MONITOR },
};

/* Folders whose children have a bare id for a name. */
static const struct form parents[] = {
	{ "docker", "docker" },
	{ "default", "containerd" },
	{ "k8s.io", "containerd" },
};

/* Each is followed by ".NAME" or "/NAME". */
static const struct form lxc_forms[] = {
	{ "lxc.payload", "lxc" },
	{ "lxc.monitor", "lxc-monitor" },
};

static const char *after(const char *text, const char *start)
{
	return strncmp(text, start, strlen(start)) ? NULL : text + strlen(start);
}

static bool ends_with(const char *text, const char *end)
{
	return strlen(text) > strlen(end) && !strcmp(text + strlen(text) - strlen(end), end);
}

static bool is_id(const char *text, const char *end)
{
	return strspn(text, HEX) == ID_LENGTH && !strcmp(text + ID_LENGTH, end);
}

static void put(struct name *name, const char *text, size_t most)
{
	size_t length = strnlen(text, MIN(most, KT_CGROUP_NAME_SIZE - 1 - name->length));

	memcpy(name->text + name->length, text, length);
	name->length += length;
}

/* systemd writes a dash that is no separator, and other punctuation, as \xNN. */
static void put_unescaped(struct name *name, const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		char byte = text[i];

		if (length - i >= 4 && after(text + i, "\\x") && strspn(text + i + 2, HEX) >= 2) {
			long value = strtol((char[]){ text[i + 2], text[i + 3], 0 }, NULL, 16);

			if (isascii(value) && isprint(value) && value != '/') {
				byte = (char)value;
				i += 3;
			}
		}
		put(name, &byte, 1);
	}
}

static void begin_part(struct name *name, size_t at, const char *label)
{
	name->length = at;
	if (at)
		put(name, "/", 1);
	if (label) {
		put(name, label, WHOLE);
		put(name, ":", 1);
	}
}

static bool end_part(struct name *name, enum place what)
{
	name->before_unit = name->before_container = name->before_daemon = name->length;
	name->after = what;
	return true;
}

static bool add_labelled(struct name *name, const char *label, const char *text, size_t length)
{
	begin_part(name, name->before_container, label);
	put_unescaped(name, text, length);
	return end_part(name, AFTER_OTHER);
}

/* Under a pod's name, a container's own name needs no label. */
static bool add_container(struct name *name, const char *label, const char *text)
{
	char id[ID_LENGTH + 1] = "", given[KT_CGROUP_NAME_SIZE];
	bool in_pod = name->after == AFTER_POD, named;

	memcpy(id, text, ID_LENGTH);
	named = name->namer &&
		name->namer(name->context, in_pod ? KT_ID_CONTAINER_IN_POD : KT_ID_CONTAINER, id,
			    given);
	begin_part(name, name->before_container,
		   named && in_pod && strcmp(label, MONITOR) != 0 ? NULL : label);
	put(name, named ? given : id, named ? WHOLE : SHORT_ID);
	return end_part(name, AFTER_CONTAINER);
}

static bool take_container(struct name *name, const char *folder)
{
	for (size_t i = 0; i < KT_COUNT(runtimes); i++) {
		const char *rest = after(folder, runtimes[i].start);

		if (rest && (*rest == '-' || *rest == ':') &&
		    (is_id(rest + 1, "") || is_id(rest + 1, ".scope")))
			return add_container(name, runtimes[i].label, rest + 1);
	}
	if (!is_id(folder, ""))
		return false;
	for (size_t i = 0; i < KT_COUNT(parents); i++)
		if (!strcmp(name->parent, parents[i].start))
			return add_container(name, parents[i].label, folder);
	return add_container(name, "container", folder);
}

/* "podUID", or under systemd "...kubepods[-CLASS]-podUID.slice" with underscores for dashes. */
static bool take_pod(struct name *name, const char *folder)
{
	const char *slice = strstr(folder, "kubepods-"), *dash = strrchr(folder, '-');
	const char *text = after(slice ? dash + 1 : folder, "pod");
	size_t length = text ? strspn(text, slice ? HEX "_" : HEX "-") : 0;
	char uid[UID_LENGTH + 1] = "", given[KT_CGROUP_NAME_SIZE];
	bool named;

	if ((length != UID_LENGTH && length != STATIC_UID_LENGTH) ||
	    strcmp(text + length, slice ? ".slice" : "") != 0)
		return false;
	for (size_t i = 0; i < length; i++)
		uid[i] = text[i] == '_' ? '-' : text[i];
	named = name->namer && name->namer(name->context, KT_ID_POD, uid, given);
	begin_part(name, name->before_container, named ? NULL : "pod");
	put(name, named ? given : uid, named ? WHOLE : SHORT_UID);
	return end_part(name, AFTER_POD);
}

static bool take_podman_pod(struct name *name, const char *folder)
{
	const char *id = after(strrchr(folder, '-') ?: "", "-libpod_pod_");

	if (id && is_id(id, ".slice"))
		return add_labelled(name, "podman-pod", id, SHORT_ID);
	return !strcmp(name->parent, "libpod_parent") && is_id(folder, "") &&
	       add_labelled(name, "podman-pod", folder, SHORT_ID);
}

static bool take_lxc(struct name *name, const char *folder)
{
	for (size_t i = 0; i < KT_COUNT(lxc_forms); i++) {
		const char *rest = after(folder, lxc_forms[i].start);

		if (rest && rest[0] == '.' && rest[1])
			return add_labelled(name, lxc_forms[i].label, rest + 1, strlen(rest + 1));
		if (!strcmp(name->parent, lxc_forms[i].start))
			return add_labelled(name, lxc_forms[i].label, folder, strlen(folder));
	}
	return !strcmp(name->parent, "lxc") && add_labelled(name, "lxc", folder, strlen(folder));
}

static bool take_machine(struct name *name, const char *folder)
{
	const char *rest = after(folder, "machine-");

	return rest && ends_with(rest, ".scope") &&
	       add_labelled(name, "machine", rest, strlen(rest) - strlen(".scope"));
}

static bool take_unit(struct name *name, const char *folder)
{
	static const char *const types[] = { ".slice",	".service", ".scope",
					     ".socket", ".mount",   ".swap" };
	size_t type = 0;

	while (type < KT_COUNT(types) && !ends_with(folder, types[type]))
		type++;
	if (type == KT_COUNT(types))
		return false;
	begin_part(name, name->before_unit, NULL);
	put_unescaped(name, folder, strlen(folder));
	if (type) {
		name->before_daemon = name->before_container;
		name->before_unit = name->before_container = name->length;
	}
	name->after = AFTER_OTHER;
	return true;
}

static void take_folder(struct name *name, const char *folder)
{
	/* Under systemd, crun runs a container in a child of its scope. */
	if (name->after == AFTER_CONTAINER && !strcmp(folder, "container")) {
		name->after = AFTER_OTHER;
	} else if (!take_pod(name, folder) && !take_podman_pod(name, folder) &&
		   !take_container(name, folder) && !take_lxc(name, folder) &&
		   !take_machine(name, folder) && !take_unit(name, folder)) {
		put(name, "/", 1);
		put(name, folder, WHOLE);
		name->before_unit = name->length;
		name->after = AFTER_OTHER;
	}
	name->parent = folder;
}

/* A daemon without systemd's driver takes "SLICE:RUNTIME:ID" for a folder, in its own cgroup. */
static char *take_slice_before_colon(struct name *name, char *folder)
{
	char *colon = strstr(folder, ".slice:");

	if (!colon || !is_id(strrchr(folder, ':') + 1, ""))
		return folder;
	colon += strlen(".slice");
	*colon = '\0';
	name->before_unit = name->before_container = name->before_daemon;
	take_folder(name, folder);
	return colon + 1;
}

const char *kt_container_name_with(const char *path, kt_id_namer *namer, void *context,
				   char out[KT_CGROUP_NAME_SIZE])
{
	struct name name = { .text = out, .parent = "", .namer = namer, context };
	char copy[KT_CGROUP_NAME_SIZE], *rest = copy;

	snprintf(copy, sizeof(copy), "%s", path);
	/* What stands for the root is empty, unless the path was cut or is none. */
	put(&name, strsep(&rest, "/"), WHOLE);
	name.before_unit = name.length;
	while (rest)
		take_folder(&name, take_slice_before_colon(&name, strsep(&rest, "/")));
	out[name.length] = '\0';
	return out;
}

const char *kt_container_name(const char *path, char out[KT_CGROUP_NAME_SIZE])
{
	return kt_container_name_with(path, NULL, NULL, out);
}
