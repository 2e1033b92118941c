from types import SimpleNamespace

import psutil
import pytest

from napari_divmbest import memory

GB = 10**9
NEW_STAT = f"anon {GB}\nfile {2 * GB}\nanon_thp {GB}\n"
OLD_STAT = f"rss 5\ntotal_cache {2 * GB}\ntotal_rss {GB}\ntotal_rss_huge {GB}\n"


@pytest.mark.parametrize(
    ("memberships", "files", "free"),
    [
        (None, {}, 64),
        ("0::/\n", {"memory.max": "max\n", "memory.stat": NEW_STAT}, 64),
        ("0::/\n", {"memory.max": f"{4 * GB}\n", "memory.stat": NEW_STAT}, 3),
        (
            "0::/job/step\n",
            {"job/step/memory.max": "max", "job/memory.max": 8 * GB, "job/memory.stat": NEW_STAT},
            7,
        ),
        (
            "4:memory:/docker/1f\n3:cpuset:/\n0::/\n",
            {"memory/memory.limit_in_bytes": 2 * GB, "memory/memory.stat": OLD_STAT},
            1,
        ),
    ],
    ids=["not Linux", "no limit", "container", "cluster job", "old container"],
)
def test_a_control_groups_limit_counts(tmp_path, monkeypatch, memberships, files, free):
    for name, text in (files | ({"cgroup": memberships} if memberships else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(str(text))
    monkeypatch.setattr(memory, "_MEMBERSHIPS", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=64 * GB))
    memory.require_memory(free * GB)
    with pytest.raises(MemoryError, match=f"{free}.0 GB is free"):
        memory.require_memory(free * GB + 1)
