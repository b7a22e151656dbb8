/* Short names from cgroup paths. */
#include <string.h>

#include "model/containers.h"
#include "support/check.h"
#include "support/ids.h"

#define USER "/user.slice/user-1000.slice/user@1000.service"
#define KIND                                                                       \
	"/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-besteffort.slice/" \
	"kubelet-kubepods-besteffort-pod" SYSTEMD_UID ".slice"

#define assert_name(path, name) \
	assert_string_equal(kt_container_name(path, (char[KT_CGROUP_NAME_SIZE]){ 0 }), name)
#define assert_unchanged(path) assert_name(path, path)

static void docker_and_containerd(void **state)
{
	assert_name("/docker/" ID, "docker:" SHORT);
	assert_name("/system.slice/docker-" ID ".scope", "docker:" SHORT);
	assert_name(USER "/user.slice/docker-" ID ".scope", "user@1000.service/docker:" SHORT);
	assert_name("/docker/" ID "/workers/1", "docker:" SHORT "/workers/1");
	assert_name("/docker/" ID "/system.slice/cron.service", "docker:" SHORT "/cron.service");
	assert_name("/docker/" ID "/docker/" OTHER_ID, "docker:" SHORT "/docker:" OTHER_SHORT);
	assert_name("/system.slice/nerdctl-" ID ".scope", "containerd:" SHORT);
	assert_name("/default/" ID, "containerd:" SHORT);
	assert_name("/k8s.io/" ID, "containerd:" SHORT);
	assert_name("/jobs/7/" ID, "container:" SHORT);
}

static void podman(void **state)
{
	assert_name("/machine.slice/libpod-" ID ".scope", "podman:" SHORT);
	assert_name("/machine.slice/libpod-" ID ".scope/container", "podman:" SHORT);
	assert_name("/machine.slice/libpod-" ID ".scope/container/container", "podman:" SHORT "/con"
									      "tain"
									      "er");
	assert_name("/machine.slice/libpod-conmon-" ID ".scope", "conmon:" SHORT);
	assert_name("/libpod_parent/libpod-" ID, "podman:" SHORT);
	assert_name("/libpod_parent/" OTHER_ID "/libpod-" ID, "podman-pod:" OTHER_SHORT "/podman"
							      ":" SHORT);
	assert_name("/machine.slice/machine-libpod_pod_" OTHER_ID ".slice/libpod-" ID ".scope",
		    "podman-pod:" OTHER_SHORT "/podman:" SHORT);
	assert_name(USER "/user.slice/user-libpod_pod_" OTHER_ID ".slice/libpod-" ID ".scope/"
			 "container",
		    "user@1000.service/podman-pod:" OTHER_SHORT "/podman:" SHORT);
	assert_name("/system.slice/web.service/libpod-payload-" ID, "web.service/podman:" SHORT);
}

static void kubernetes(void **state)
{
	assert_name("/kubepods/pod" UID, POD);
	assert_name("/kubepods/pod" UID "/" ID, POD "/container:" SHORT);
	assert_name("/kubepods/besteffort/pod" UID "/crio-" ID, POD "/crio:" SHORT);
	assert_name("/kubepods/burstable/pod" STATIC_UID "/" ID, POD "/container:" SHORT);
	assert_name(POD_SLICE, POD);
	assert_name(POD_SLICE "/cri-containerd-" ID ".scope", POD "/containerd:" SHORT);
	assert_name(POD_SLICE "/docker-" ID ".scope", POD "/docker:" SHORT);
	assert_name(POD_SLICE "/crio-" ID ".scope/container", POD "/crio:" SHORT);
	assert_name(POD_SLICE "/crio-conmon-" ID ".scope", POD "/conmon:" SHORT);
	assert_name("/kubepods.slice/kubepods-pod" STATIC_UID ".slice/crio-" ID ".scope",
		    POD "/crio:" SHORT);
	assert_name("/system.slice/containerd.service/kubepods-burstable-pod" SYSTEMD_UID ".slice:"
		    "cri-"
		    "containe"
		    "rd:" ID,
		    POD "/containerd:" SHORT);
	assert_name("/kubepods-pod" SYSTEMD_UID ".slice:cri-containerd:" ID "/sub",
		    POD "/containerd:" SHORT "/sub");
	assert_name("/system.slice/docker-" OTHER_ID ".scope" KIND "/cri-containerd-" ID ".scope",
		    "docker:" OTHER_SHORT "/" POD "/containerd:" SHORT);
	assert_name("/docker/" OTHER_ID "/kubelet/kubepods/pod" UID "/" ID,
		    "docker:" OTHER_SHORT "/" POD "/container:" SHORT);
	assert_name("/kubepods.slice/kubepods-burstable.slice", "kubepods-burstable.slice");
}

static void lxc_machines_and_units(void **state)
{
	assert_name("/lxc.payload.web/system.slice/ssh.service", "lxc:web/ssh.service");
	assert_name("/lxc.monitor.web", "lxc-monitor:web");
	assert_name("/lxc.payload/web", "lxc:web");
	assert_name("/lxc/101/ns", "lxc:101/ns");
	assert_name("/machine.slice/machine-qemu\\x2d1\\x2ddb.scope/libvirt/vcpu0", "machine:qemu-"
										    "1-db/libvirt/"
										    "vcpu0");
	assert_name("/system.slice/nginx.service", "nginx.service");
	assert_name("/system.slice/system-getty.slice/getty@tty1.service", "getty@tty1.service");
	assert_name("/system.slice/systemd-udevd.service/udev", "systemd-udevd.service/udev");
	assert_name("/system.slice/mnt-my\\x2ddisk.mount", "mnt-my-disk.mount");
	assert_name(USER "/app.slice/foo.service", "user@1000.service/foo.service");
	assert_name("/user.slice/user-1000.slice/session-3.scope", "session-3.scope");
	assert_name("/user.slice", "user.slice");
	assert_name("/init.scope", "init.scope");
}

static void other_paths_are_their_own_names(void **state)
{
	assert_unchanged("");
	assert_unchanged("/");
	assert_unchanged("//a//");
	assert_unchanged("[other]");
	assert_unchanged(".../a/b");
	assert_unchanged("/docker");
	assert_unchanged("/docker/" SHORT);
	assert_unchanged("/docker/" ID "0");
	assert_unchanged("/docker-" ID "x");
	assert_unchanged("/kubepods/burstable");
	assert_unchanged("/kubepods/pod" UID "0");
	assert_unchanged("/kubepods-");
	assert_unchanged("/podcast/container");
	assert_unchanged("/lxc.payload.");
	assert_unchanged("/.service");
	assert_unchanged("/mine/a.service");
	assert_unchanged("/a \"b\"\n\xff");
}

static void an_escape_gives_no_slash_and_no_control_character(void **state)
{
	assert_name("/a\\x2fb\\x00\\x0a\\x1b\\xff\\x2.service", "a\\x2fb\\x00\\x0a\\x1b\\xff\\x2."
								"service");
	assert_name("/machine-\\x2.scope", "machine:\\x2");
}

static bool name_at_length(void *context, enum kt_id_kind kind, const char *id,
			   char name[KT_CGROUP_NAME_SIZE])
{
	assert_int_equal(strspn(id, "0123456789abcdef-"), strlen(id));
	memset(name, 'n', KT_CGROUP_NAME_SIZE / 2);
	name[KT_CGROUP_NAME_SIZE / 2] = '\0';
	return true;
}

static void any_path_gives_a_name_that_fits(void **state)
{
	static const char *const pieces[] = {
		"/",	     "/",	 "/",	     (ID),   UID,      SYSTEMD_UID, "pod",
		"kubepods-", ".slice",	 ".scope",   ":",    "docker", "-",	    "crio-conmon",
		"lxc",	     ".payload", "machine-", "\\x2", "d",      "container", "-libpod_pod_",
		"..",	     (POD_SLICE)
	};
	uint64_t seed = 1;

	for (int i = 0; i < 100000; i++) {
		char path[4096] = "", *end = path, out[KT_CGROUP_NAME_SIZE + 1];

		for (uint32_t left = 1 + random_below(&seed, 30); left; left--)
			end = stpcpy(end, pieces[random_below(&seed, KT_COUNT(pieces))]);
		out[KT_CGROUP_NAME_SIZE] = '!';
		kt_container_name_with(path, i % 2 ? name_at_length : NULL, NULL, out);
		assert_in_range(strnlen(out, sizeof(out)), 1, KT_CGROUP_NAME_SIZE - 1);
		assert_int_equal(out[KT_CGROUP_NAME_SIZE], '!');
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(docker_and_containerd),
		cmocka_unit_test(podman),
		cmocka_unit_test(kubernetes),
		cmocka_unit_test(lxc_machines_and_units),
		cmocka_unit_test(other_paths_are_their_own_names),
		cmocka_unit_test(an_escape_gives_no_slash_and_no_control_character),
		cmocka_unit_test(any_path_gives_a_name_that_fits),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
