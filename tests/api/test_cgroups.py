"""The CPU quota of a container, read from folders that stand in for /proc and /sys."""

import os

import pytest

from ctopk import _cgroups

pytestmark = pytest.mark.skipif(os.name != "posix", reason="not applicable: needs POSIX paths")


@pytest.fixture
def quota(tmp_path):
    def read(groups, mounts, files):
        """A mount is (the group at its top, its folder, its type, its options)."""
        lines = ["22 1 8:1 / / rw - ext4 /dev/sda1 rw"]
        for top, folder, kind, options in mounts:
            escaped = str(tmp_path / folder).replace(" ", r"\040")
            lines.append(f"30 22 0:26 {top} {escaped} rw,nosuid shared:4 - {kind} none {options}")
        files = {"proc/cgroup": groups, "proc/mountinfo": "\n".join(lines), **files}
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text + "\n")
        return _cgroups.cpu_quota(str(tmp_path / "proc"))

    return read


V2 = ("/", "v 2", "cgroup2", "rw")


def v1_limit(folder, microseconds):
    return {f"{folder}/cpu.cfs_quota_us": microseconds, f"{folder}/cpu.cfs_period_us": "50000"}


@pytest.mark.parametrize(
    ("text", "cpus"),
    [
        ("200000 100000", 2),
        ("250000 100000", 3),
        ("1000 100000", 1),
        ("max 100000", 0),
        ("100000 0", 0),
        ("100000", 0),
        ("", 0),
    ],
)
def test_version_2(text, cpus, quota):
    assert quota("0::/", [V2], {"v 2/cpu.max": text}) == cpus


@pytest.mark.parametrize(("pod", "job", "cpus"), [("3", "max", 3), ("3", "5", 3), ("6", "5", 5)])
def test_the_tightest_of_nested_limits_holds(pod, job, cpus, quota):
    files = {"v 2/pod/cpu.max": f"{pod} 1", "v 2/pod/a:b/cpu.max": f"{job} 1"}
    assert quota("0::/pod/a:b", [V2], files | {"v 2/pod/other/cpu.max": "1 1"}) == cpus


@pytest.mark.parametrize(
    ("outer", "inner", "cpus"), [("-1", "-1", 0), ("-1", "175000", 4), ("100000", "-1", 2)]
)
def test_version_1_beside_other_controllers(outer, inner, cpus, quota):
    groups = "4:cpu,cpuacct:/pod/job\n3:cpuset:/elsewhere\n0::/"
    mounts = [("/", "set", "cgroup", "rw,cpuset"), ("/", "cpu", "cgroup", "rw,cpu,cpuacct"), V2]
    files = v1_limit("cpu/pod", outer) | v1_limit("cpu/pod/job", inner) | v1_limit("set", "1")
    assert quota(groups, mounts, files) == cpus


@pytest.mark.parametrize(
    ("group", "cpus"), [("/docker/ab", 4), ("/docker/ab/job", 2), ("/docker/abc", 0), ("/", 0)]
)
def test_a_containers_own_group_mounted_as_the_top(group, cpus, quota):
    files = v1_limit("cpu", "200000") | v1_limit("cpu/job", "100000")
    assert quota(f"1:cpu:{group}", [("/docker/ab", "cpu", "cgroup", "rw,cpu")], files) == cpus


def test_a_group_outside_the_namespace_has_no_limit_in_sight(quota):
    assert quota("0::/../other", [V2], {"v 2/cpu.max": "1 1", "other/cpu.max": "1 1"}) == 0


def test_a_system_without_control_groups(tmp_path):
    assert _cgroups.cpu_quota(str(tmp_path)) == 0


def test_the_import_reads_the_quota(run_python):
    script = """
        import sys, types
        sys.modules["ctopk._cgroups"] = types.SimpleNamespace(cpu_quota=lambda: 3)
        import ctopk
        print(ctopk.info()["threads"])
    """
    assert run_python(script, OMP_NUM_THREADS="8", OMP_THREAD_LIMIT="").stdout == "3\n"
