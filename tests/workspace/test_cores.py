"""How many cores llmcache takes itself to have."""

import os
import subprocess
import sys

import pytest

from llmcache.system import cpu_quotas

V2 = "30 25 0:26 {root} {top} rw shared:4 - cgroup2 cgroup2 rw"
V1 = "31 25 0:27 {root} {top} rw - cgroup cgroup rw,cpu,cpuacct"


def v1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": f"{quota}\n", f"{folder}/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("mount", "root", "groups", "files", "expected"),
    [
        (V2, "/", "0::/", {"cpu.max": "150000 100000\n"}, [2]),
        (V2, "/", "0::/a/b", {"a/b/cpu.max": "max 100000\n", "a/cpu.max": "300000 100000\n"}, [3]),
        (V2, "/", "0::/a/b", {"a/b/cpu.max": "1000 100000\n", "other/cpu.max": "5 1\n"}, [1]),
        (V1, "/", "3:cpuset:/x\n2:cpu,cpuacct:/a/b", v1("a/b", -1) | v1("a", 400000) | v1("x", 1), [4]),
        (V1, "/docker/1f", "2:cpu,cpuacct:/docker/1f/job", v1(".", 600000) | v1("job", 200000), [2, 6]),
        (V2, "/", "0::/a", {}, []),
    ],
)
def test_every_cgroup_above_the_process_limits_it(tmp_path, mount, root, groups, files, expected):
    for name, text in files.items():
        (tmp_path / "cgroups" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "cgroups" / name).write_text(text)
    (tmp_path / "cgroup").write_text(groups + "\n")
    (tmp_path / "mountinfo").write_text(mount.format(root=root, top=tmp_path / "cgroups") + "\n")
    assert list(cpu_quotas(tmp_path)) == expected


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has affinity")
def test_affinity_limits_the_cores():
    pin = f"import os; os.sched_setaffinity(0, [{min(os.sched_getaffinity(0))}])"
    code = f"{pin}; from llmcache.system import usable_cores; print(usable_cores())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "1\n"
