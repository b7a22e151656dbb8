/* The names that people gave, from staged copies of the runtimes' files. */
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "capture/runtimes.h"
#include "support/ids.h"
#include "support/jobs.h"

#define DOCKER "/var/lib/docker/containers/" ID "/config.v2.json"
#define TASKS "/run/containerd/io.containerd.runtime.v2.task/"
#define STORAGE "containers/storage/overlay-containers/"
#define LIST "/var/lib/" STORAGE "containers.json"
#define POD_LOGS "/var/log/pods/default_web-5d9c_" UID "/nginx/0.log"
#define IN_POD POD_SLICE "/cri-containerd-" ID ".scope"
#define MANY 1000

#define assert_name(path, name)                                                                 \
	assert_string_equal(kt_runtime_name(&runtimes, path, (char[KT_CGROUP_NAME_SIZE]){ 0 }), \
			    name)

static struct kt_runtimes runtimes;

static FILE *create(const char *path)
{
	FILE *file;

	shell("mkdir -p $(dirname %s); rm -f %s", path, path);
	file = fopen(path, "w");
	require(file);
	return file;
}

static void stage(const char *path, const char *text)
{
	KT_AUTO_FCLOSE FILE *file = create(path);

	fputs(text, file);
}

static int clear(void **state)
{
	shell("rm -rf /var/lib/docker /var/lib/containers /var/log/pods /var/log/containers "
	      "/run/containerd /run/containers");
	return 0;
}

static void docker_and_nerdctl(void **state)
{
	assert_name("/docker/" ID, "docker:" SHORT);
	stage(DOCKER, "{\"ID\":\"" ID "\",\"Config\":{\"Name\":\"no\"},\"Name\":\"/web\"}");
	assert_name("/docker/" ID, "docker:web");
	assert_name("/system.slice/docker-" ID ".scope/workers", "docker:web/workers");
	assert_name("/docker/" OTHER_ID, "docker:" OTHER_SHORT);
	stage(TASKS "default/" OTHER_ID "/config.json", "{\"annotations\":{\"nerdctl/"
							"name\":\"db\"}}");
	assert_name("/system.slice/nerdctl-" OTHER_ID ".scope", "containerd:db");
}

static void podman(void **state)
{
	stage(LIST, "[{\"id\":\"" SHORT "\",\"names\":[\"no\"],\"layer\":\"" ID "\"},{\"id\":\"" ID
		    "\",\"names\":[\"web\"],\"metadata\":\"{\\\"id\\\":1}\"}]");
	stage("/var/lib/" STORAGE "volatile-containers.json", "[{\"id\":\"" OTHER_ID "\",\"names\":"
							      "[\"once\"]}"
							      "]");
	assert_name("/machine.slice/libpod-" ID ".scope/container", "podman:web");
	assert_name("/machine.slice/libpod-conmon-" ID ".scope", "conmon:web");
	assert_name("/machine.slice/libpod-" OTHER_ID ".scope", "podman:once");
}

static void kubernetes_by_its_logs(void **state)
{
	assert_name(IN_POD, POD "/containerd:" SHORT);
	stage(POD_LOGS, "");
	assert_name(POD_SLICE, "default/web-5d9c");
	assert_name(IN_POD, "default/web-5d9c/containerd:" SHORT);
	stage("/var/log/containers/web-5d9c_default_my-nginx-" ID ".log", "");
	assert_name(IN_POD, "default/web-5d9c/my-nginx");
	assert_name("/kubepods/pod" UID "/" ID "/sub", "default/web-5d9c/my-nginx/sub");
	stage("/var/log/pods/kube-system_etcd-node_" STATIC_UID "/etcd/0.log", "");
	assert_name("/kubepods/burstable/pod" STATIC_UID, "kube-system/etcd-node");
}

/* A container is first seen as it starts, and has no link to its log then. */
static void kubernetes_by_its_runtimes(void **state)
{
	stage(POD_LOGS, "");
	stage(DOCKER, "{\"Name\":\"/"
		      "k8s_a\",\"Config\":{\"Labels\":{\"io.kubernetes.container.name\":\"a\"}}}");
	assert_name(POD_SLICE "/docker-" ID ".scope", "default/web-5d9c/a");
	stage("/run/" STORAGE ID "/userdata/config.json", "{\"annotations\":{\"io.kubernetes."
							  "container.name\":\"b\"}}");
	assert_name(POD_SLICE "/crio-" ID ".scope", "default/web-5d9c/b");
	assert_name(POD_SLICE "/crio-conmon-" ID ".scope", "default/web-5d9c/conmon:b");
	stage(TASKS "k8s.io/" ID "/config.json", "{\"annotations\":{\"io.kubernetes.cri.container-"
						 "name\":\"c\"}}");
	assert_name(IN_POD, "default/web-5d9c/c");
}

static void a_bad_file_gives_the_id(void **state)
{
	static const char *const texts[] = { "",
					     "{\"Name\":\"/we",
					     "[]",
					     "{\"Name\":7}",
					     "{\"Name\":\"/\"}",
					     "[{\"id\":\"" ID "\",\"names\":[]}]",
					     "[{\"id\":\"" ID "\",\"names\":[\"we" };
	static const char *const makers[] = { "mkfifo", "mkdir", "ln -s /dev/zero",
					      "truncate -s 1G" };

	for (size_t i = 0; i < KT_COUNT(texts); i++) {
		stage(DOCKER, texts[i]);
		stage(LIST, texts[i]);
		assert_name("/docker/" ID, "docker:" SHORT);
	}
	for (size_t i = 0; i < KT_COUNT(makers); i++) {
		shell("mkdir -p /var/log; for file in " DOCKER " " LIST " /var/log/pods "
		      "/var/log/containers; do "
		      "rm -rf $file; %s $file; "
		      "done",
		      makers[i]);
		assert_name("/docker/" ID, "docker:" SHORT);
		assert_name(IN_POD, POD "/containerd:" SHORT);
	}
}

/* In strict mode, nearly any system call ends the process. */
static void other_paths_cost_no_system_call(void **state)
{
	struct job job = { .pid = fork() };
	char out[KT_CGROUP_NAME_SIZE];

	if (!job.pid) {
		bool strict = !prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);

		kt_runtime_name(&runtimes, "/system.slice/docker.service/a", out);
		kt_runtime_name(&runtimes, "/kubepods/burstable", out);
		syscall(SYS_exit, !strict);
	}
	job_end(&job, 0);
	assert_int_equal(job.status, 0);
}

static void one_of_a_thousand_is_found_without_parsing_all(void **state)
{
	FILE *list = create(LIST);
	uint64_t start, parsing;

	for (int i = 0; i < MANY; i++)
		fprintf(list, "%c{\"id\":\"%064d\",\"names\":[\"c%d\"],\"metadata\":\"%0400d\"}",
			i ? ',' : '[', i, i, 0);
	require(fputs("]", list) >= 0 && !fclose(list));
	start = kt_now();
	require(json_load_file(LIST, 0, NULL));
	parsing = kt_now() - start;
	start = kt_now();
	for (int i = 9; i < MANY; i += 10) {
		char path[128], name[32];

		snprintf(path, sizeof(path), "/machine.slice/libpod-%064d.scope", i);
		snprintf(name, sizeof(name), "podman:c%d", i);
		assert_name(path, name);
	}
	assert_at_most((kt_now() - start) / (MANY / 10), parsing / 5);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_teardown(docker_and_nerdctl, clear),
		cmocka_unit_test_teardown(podman, clear),
		cmocka_unit_test_teardown(kubernetes_by_its_logs, clear),
		cmocka_unit_test_teardown(kubernetes_by_its_runtimes, clear),
		cmocka_unit_test_teardown(a_bad_file_gives_the_id, clear),
		cmocka_unit_test(other_paths_cost_no_system_call),
		cmocka_unit_test_teardown(one_of_a_thousand_is_found_without_parsing_all, clear),
	};

	/* It would overwrite and remove the files of real runtimes. */
	if (!in_guest())
		return 2;
	return cmocka_run_group_tests(tests, NULL, NULL);
}
