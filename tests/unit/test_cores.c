// test_cores.c: the count of usable cores, on described machines and on this one.
#include <sched.h>
#include <stdlib.h>

#include "device/device.h"
#include "device/host.h"
#include "support/folder.h"

static void no_cgroups_set_no_limit(void **state) { assert_int_equal(wf_cgroup_cores(*state), 0); }

static void version_2_takes_the_tightest_ancestor(void **state) {
    const char *root = *state;
    put_file(root, "proc/self/cgroup", "0::/batch/job\n");
    put_file(root, "proc/self/mountinfo",
             "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
             "30 22 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n");
    put_file(root, "sys/fs/cgroup/batch/job/cpu.max", "max 100000\n");
    assert_int_equal(wf_cgroup_cores(root), 0);
    put_file(root, "sys/fs/cgroup/batch/cpu.max", "250000 100000\n");
    assert_int_equal(wf_cgroup_cores(root), 3);
    put_file(root, "sys/fs/cgroup/batch/job/cpu.max", "800000 100000\n");
    assert_int_equal(wf_cgroup_cores(root), 3);
    put_file(root, "sys/fs/cgroup/batch/job/cpu.max", "1000 100000\n");
    assert_int_equal(wf_cgroup_cores(root), 1);
}

static void version_1_in_a_container(void **state) {
    const char *root = *state;
    put_file(root, "proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/abc/inner\n0::/\n");
    put_file(root, "proc/self/mountinfo",
             "40 30 0:31 / /sys/fs/cgroup/cpuset ro - cgroup cgroup rw,cpuset\n"
             "41 30 0:32 /docker/abc /sys/fs/cgroup/cpu ro - cgroup cgroup rw,cpu,cpuacct\n");
    put_file(root, "sys/fs/cgroup/cpu/cpu.cfs_period_us", "50000\n");
    put_file(root, "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(wf_cgroup_cores(root), 0);
    put_file(root, "sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n");
    assert_int_equal(wf_cgroup_cores(root), 4);
    put_file(root, "sys/fs/cgroup/cpu/inner/cpu.cfs_period_us", "100000\n");
    put_file(root, "sys/fs/cgroup/cpu/inner/cpu.cfs_quota_us", "200000\n");
    assert_int_equal(wf_cgroup_cores(root), 2);
}

static void a_batch_slot_limits_the_count(void **state) {
    (void)state;
    const char *names[] = {"SLURM_CPUS_PER_TASK", "NSLOTS", "OMP_THREAD_LIMIT", "ROOT_MAX_THREADS"};
    for (size_t i = 0; i < WF_COUNT_OF(names); i++) unsetenv(names[i]);
    int all = wf_usable_cores();
    for (size_t i = 0; i < WF_COUNT_OF(names); i++) {
        setenv(names[i], "1", 1);
        assert_int_equal(wf_usable_cores(), 1);
        const char *no_limits[] = {"", "0", "-1", "1x", "100000", "99999999999999999999"};
        for (size_t j = 0; j < WF_COUNT_OF(no_limits); j++) {
            setenv(names[i], no_limits[j], 1);
            assert_int_equal(wf_usable_cores(), all);
        }
    }
}

static void affinity_limits_the_count(void **state) {
    (void)state;
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(wf_usable_cores(), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        test_in_folder(no_cgroups_set_no_limit),
        test_in_folder(version_2_takes_the_tightest_ancestor),
        test_in_folder(version_1_in_a_container),
        cmocka_unit_test(a_batch_slot_limits_the_count),
        cmocka_unit_test(affinity_limits_the_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
