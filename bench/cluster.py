"""`hashring migrate` against `redis-cli --cluster rebalance`, on a Redis Cluster.

Three primaries give the same slots to an empty fourth. Our times are those of the whole command
with its defaults, checks included. `hashring migrate` also puts the slots back between the runs.
"""
from measuring import HASHRING, TARGET_TITLES, print_heading, print_times, seconds_for
from migrate import LAYOUT, VALUE, output_of
from redis_cluster import SLOTS, Cluster, tags_of_slots
from servers import Servers, program

ROUNDS = 2


def race(keys_a_slot: int, slot_count: int) -> tuple[float, float]:
    with Servers() as servers:
        cluster = Cluster(servers, LAYOUT, options=("--cluster-allow-replica-migration", "no"))
        old, new = servers.root / "old.yaml", servers.root / "new.yaml"

        def import_to(ring: object) -> None:
            output_of(HASHRING, "import", "redis-cluster", "-", "-o", ring,
                      stdin=cluster.listing(3).encode())

        def rebalance() -> None:
            weight = 3 * slot_count / (SLOTS - slot_count)
            output_of(program("redis-cli"), "--cluster", "rebalance", cluster.address(0),
                      "--cluster-use-empty-masters", "--cluster-threshold", 0.01,
                      "--cluster-weight", f"{cluster.ids[3]}={weight}")

        def apply() -> None:
            output_of(HASHRING, "migrate", old, new, "--apply")

        # redis-cli takes each node's lowest slots, give or take one in rounding.
        filled = {slot for slots in LAYOUT for slot in slots[:slot_count // 3 + 3]}
        tags = tags_of_slots()
        cluster.store(["MSET", *(word for number in range(keys_a_slot)
                                 for word in (b"{%b}:%d" % (tags[slot], number), VALUE))]
                      for slot in filled)
        import_to(old)
        theirs: list[float] = []
        ours: list[float] = []
        for _ in range(ROUNDS):
            for times, method in (theirs, rebalance), (ours, apply):
                times.append(seconds_for(method))
                moved = cluster.slots(3)
                assert abs(len(moved) - slot_count) <= 3
                assert cluster.ask(3, "DBSIZE") == keys_a_slot * len(moved)
                import_to(new)
                output_of(HASHRING, "migrate", new, old, "--apply")
        return min(ours), min(theirs)


def compare_with_redis_cli() -> None:
    print_heading(TARGET_TITLES)
    for keys_a_slot, slot_count, target in (60, 4096, 3), (6000, 48, 1):
        ours, theirs = race(keys_a_slot, slot_count)
        print_times(f"{slot_count:,} slots of {keys_a_slot:,} keys", ours,
                    "`redis-cli --cluster rebalance`", theirs, faster=target)
