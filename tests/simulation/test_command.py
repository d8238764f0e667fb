"""`simulate` where it must refuse or complain. tests/deploy/test_stack.py runs it against workers."""

from writerid.ink.synthetic import SyntheticWriter

BRIEF = ("--pads", 2, "--seconds", 0.1, "--session-seconds", 1, "--writers", 1, "--wait-seconds", 0.2)


def test_it_leaves_a_gallery_of_real_writers_alone(system):
    system.gallery.enrol("ada", [SyntheticWriter(1).write(30)])
    assert "--beside-real-writers" in system.run("simulate", *BRIEF, status=1).stderr
    assert [writer.name for writer in system.gallery.writers()] == ["ada"]


def test_with_no_worker_it_says_so_and_fails(system):
    assert "2 sessions got no final decision" in system.run("simulate", *BRIEF, status=1).stderr


def test_it_needs_the_workers_store(local, kafka_bootstrap):
    assert "Redis" in local.run("simulate", "--kafka", kafka_bootstrap, status=1).stderr
