#include "capture/features.h"

#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define BTF_PATH "/sys/kernel/btf/vmlinux"
#define TRACEPOINT_PREFIX "btf_trace_"

static bool note_type(struct kt_features *features, const struct btf_type *type)
{
	const char *name;

	if (!btf_is_typedef(type) && !btf_is_func(type) && !btf_is_struct(type))
		return true;
	name = btf__name_by_offset(features->btf, type->name_off);
	if (btf_is_func(type))
		features->can_disable_preemption |= !strcmp(name, "bpf_preempt_disable");
	else if (btf_is_struct(type))
		features->preemptible_softirqs |= !strcmp(name, "softirq_ctrl");
	else if (!strncmp(name, TRACEPOINT_PREFIX, strlen(TRACEPOINT_PREFIX)))
		return kt_vec_push(&features->tracepoints, name + strlen(TRACEPOINT_PREFIX));
	return true;
}

bool kt_features_init(struct kt_features *features, struct kt_error *error)
{
	*features = (struct kt_features){ .btf = btf__parse_raw(BTF_PATH) };
	if (!features->btf && errno == ENOENT)
		return kt_fail(error, "this kernel has no BTF (" BTF_PATH " is missing); boot one "
				      "built with CONFIG_DEBUG_INFO_BTF=y, as most distributions' "
				      "are");
	if (!features->btf && errno == EINVAL)
		return kt_fail(error,
			       "libbpf %s rejects " BTF_PATH ", as it does any BTF with a kind of "
			       "type newer than itself; build ktoll with a newer libbpf",
			       libbpf_version_string());
	if (!features->btf)
		return kt_fail(error, "cannot read " BTF_PATH ": %m");
	for (uint32_t id = 1; id < btf__type_cnt(features->btf); id++)
		if (!note_type(features, btf__type_by_id(features->btf, id)))
			return kt_no_memory(error);
	return true;
}

void kt_features_deinit(struct kt_features *features)
{
	btf__free(features->btf);
	kt_vec_free(&features->tracepoints);
}

bool kt_features_has_tracepoint(const struct kt_features *features, const char *name)
{
	kt_vec_each(tracepoint, &features->tracepoints)
		if (!strcmp(*tracepoint, name))
			return true;
	return false;
}

static bool has_capability(int capability)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	syscall(SYS_capget, &header, sets);
	return sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability);
}

static bool has_helper(enum bpf_func_id helper)
{
	return libbpf_probe_bpf_helper(BPF_PROG_TYPE_RAW_TRACEPOINT, helper, NULL) == 1;
}

bool kt_may_trace(struct kt_error *error)
{
	if (!has_capability(CAP_SYS_ADMIN) &&
	    !(has_capability(CAP_BPF) && has_capability(CAP_PERFMON)))
		return kt_fail(error, "tracing the kernel takes privilege; run ktoll with sudo, or "
				      "give it CAP_BPF and CAP_PERFMON");
	if (libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL) != 1)
		return kt_fail(error, "the kernel refuses to load BPF tracing programs; it needs "
				      "CONFIG_BPF_EVENTS=y, and a container needs the host's user "
				      "namespace "
				      "and a seccomp profile that allows bpf()");
	if (!has_helper(BPF_FUNC_probe_read_kernel))
		return kt_fail(error, "the kernel forbids BPF programs to read its memory, as "
				      "lockdown=confidentiality does; boot with "
				      "lockdown=integrity");
	return true;
}
