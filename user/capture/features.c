#include "capture/features.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/util.h"

#define BTF_PATH "/sys/kernel/btf/vmlinux"
#define TRACEPOINT_PREFIX "btf_trace_"

static bool note_type(struct kt_features *features, const struct btf_type *type)
{
	const char *name;

	if (!btf_is_typedef(type) && !btf_is_struct(type))
		return true;
	name = btf__name_by_offset(features->btf, type->name_off);
	if (btf_is_struct(type))
		features->preemptible_softirqs |= !strcmp(name, "softirq_ctrl");
	else if (!strncmp(name, TRACEPOINT_PREFIX, strlen(TRACEPOINT_PREFIX)))
		return kt_vec_push(&features->tracepoints, name + strlen(TRACEPOINT_PREFIX));
	return true;
}

/*
 * With preemption off, a verifier allows a global function only if it knows that it cannot sleep.
 * The kernels that do not keep track of that all run tracepoints with preemption off anyway.
 */
static void find_pinning(struct kt_features *features)
{
	const struct btf *btf = features->btf;
	int info = btf__find_by_name_kind(btf, "bpf_subprog_info", BTF_KIND_STRUCT);
	int pin = btf__find_by_name_kind(btf, "bpf_preempt_disable", BTF_KIND_FUNC);
	int unpin = btf__find_by_name_kind(btf, "bpf_preempt_enable", BTF_KIND_FUNC);
	const struct btf_type *type;

	if (info < 0 || pin < 0 || unpin < 0)
		return;
	type = btf__type_by_id(btf, info);
	for (int i = 0; i < btf_vlen(type); i++) {
		const char *member = btf__name_by_offset(btf, btf_members(type)[i].name_off);

		if (!strcmp(member, "might_sleep")) {
			features->pin = pin;
			features->unpin = unpin;
		}
	}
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
	find_pinning(features);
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

/* libbpf's own probe of a helper goes by the verifier's wording, which has changed. */
static bool may_read_kernel(void)
{
	static const struct bpf_insn read_null[] = {
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_2, .imm = 8 },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_K, .dst_reg = BPF_REG_3 },
		{ .code = BPF_ALU64 | BPF_MOV | BPF_X,
		  .dst_reg = BPF_REG_1,
		  .src_reg = BPF_REG_10 },
		{ .code = BPF_ALU64 | BPF_ADD, .dst_reg = BPF_REG_1, .imm = -8 },
		{ .code = BPF_JMP | BPF_CALL, .imm = BPF_FUNC_probe_read_kernel },
		{ .code = BPF_JMP | BPF_EXIT },
	};
	KT_AUTO_CLOSE int fd = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "Dual BSD/GPL",
					     read_null, KT_COUNT(read_null), NULL);

	return fd >= 0;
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
				      "and a seccomp profile that allows bpf(); before Linux 5.11, "
				      "raise ulimit -l");
	if (!may_read_kernel())
		return kt_fail(error, "the kernel forbids BPF programs to read its memory, as "
				      "lockdown=confidentiality does; boot with "
				      "lockdown=integrity");
	return true;
}
