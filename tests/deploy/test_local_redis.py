"""The fault tests rely on what these servers keep and lose."""

import pytest
import redis

from deploy.local import Redis, RedisCluster, ReplicatedRedis, ServerMissing


def test_a_killed_server_keeps_its_port_and_what_it_confirmed(tmp_path):
    with Redis(tmp_path) as server:
        url = server.url
        server.call("SET", "key", "kept")
        server.kill()
        server.start()
        assert (server.url, server.call("GET", "key")) == (url, b"kept")


def test_a_secure_server_refuses_a_client_without_the_password(tmp_path):
    with Redis(tmp_path, secure=True) as server:
        assert server.call("PING")
        with pytest.raises(redis.AuthenticationError):
            redis.from_url(server.url, ssl_ca_certs=server.environment()["WRITERID_STORE_CA"], retry=None).ping()


def test_a_cluster_spreads_keys_over_its_nodes_and_survives_a_crash(tmp_path):
    with RedisCluster(tmp_path) as cluster:
        with redis.RedisCluster.from_url(cluster.url) as client:
            client.mset_nonatomic({f"key-{number}": number for number in range(30)})
        cluster.kill()
        cluster.start()
        sizes = [node.call("DBSIZE") for node in cluster.nodes]
    assert sum(sizes) == 30
    assert all(sizes)


@pytest.mark.parametrize("secure", [False, True])
def test_a_failover_keeps_the_address_and_loses_only_what_was_not_replicated(tmp_path, secure):
    with ReplicatedRedis(tmp_path, secure) as pair:
        environment, first = pair.environment(), pair.primary
        pair.primary.call("SET", "replicated", 1)
        pair.failover()
        assert pair.primary is not first
        pair.detach_replica()
        pair.primary.call("SET", "lost", 1)
        pair.failover()
        assert pair.environment() == environment
        assert pair.primary.call("KEYS", "*") == [b"replicated"]


def test_a_missing_server_is_named_with_its_package(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ServerMissing, match="apt-get install redis-server"):
        Redis(tmp_path).start()
