from array import array
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from typing import (Any, ClassVar, Final, Literal, NotRequired, SupportsIndex, TypeAlias, TypedDict,
                    TypeVar, final)

from _typeshed import ReadableBuffer

__version__: str
NO_NODE: Final[int]

_Ring = TypeVar("_Ring", bound=ConsistentHashRing)
_Key: TypeAlias = str | bytes | bytearray | memoryview | SupportsIndex
_StoredKey: TypeAlias = str | bytes
_Path: TypeAlias = str | bytes | PathLike[str] | PathLike[bytes]
_Fields: TypeAlias = Mapping[str, Any]
_Nodes: TypeAlias = Iterable[str | _Fields] | Mapping[str, float | _Fields]
_Copies: TypeAlias = int | Mapping[str, int]
_Options: TypeAlias = Mapping[str, str | int]

class _Node(TypedDict):
    weight: float
    zone: NotRequired[str]
    address: NotRequired[str]
    datacenter: NotRequired[str]
    bytes: NotRequired[int]
    id: NotRequired[int]
    down: NotRequired[bool]
    tokens: NotRequired[list[int]]
    partitions: NotRequired[list[tuple[int, int, int]]]
    starts: NotRequired[list[_StoredKey]]

class _Settings(TypedDict):
    scheme: str
    vnodes: NotRequired[int]
    copies: int | dict[str, int]
    hash: NotRequired[str]
    label: NotRequired[str]
    tie: NotRequired[str]
    hash_tag: NotRequired[str]
    options: NotRequired[dict[str, str]]
    source: NotRequired[dict[str, str]]

class _Heir(TypedDict):
    name: str
    fraction: float

class _Shares(TypedDict):
    share: float
    fair_share: float
    primary_share: float
    datacenter: NotRequired[str]

class _NodeStats(_Shares):
    name: str
    weight: float
    zone: NotRequired[str]
    points: int
    heir_count: int
    heirs: list[_Heir]

class _ZoneStats(_Shares):
    name: str | None
    nodes: int

class _Evenness(TypedDict):
    peak_to_mean: float
    low_to_mean: float
    spread: float
    copies: int
    nodes: list[_NodeStats]
    zones: list[_ZoneStats]

class _DatacenterStats(_Evenness):
    name: str
    share: float

class _Stats(_Evenness):
    scheme: str
    fingerprint: str
    method: Literal["exact", "sampled", "keys"]
    keys: int
    collisions: int
    unowned: float
    pins: int
    datacenters: list[_DatacenterStats]
    warnings: list[str]

_Move = TypedDict("_Move", {"from": str | None, "to": str})

class _Transfer(_Move):
    share: float
    between_unchanged: bool

class _AddressChange(_Move):
    name: str

class _PinMove(_Move, total=False):
    key: str
    key_hex: str

class _NodePlan(TypedDict):
    name: str
    before: float
    after: float
    change: Literal["added", "removed", "changed"] | None

class _DatacenterPlan(TypedDict):
    name: str
    moved: float
    before: float
    after: float
    peak_to_mean_before: float
    peak_to_mean_after: float
    nodes: list[_NodePlan]

class _Stream(TypedDict):
    name: str
    sent_bytes: float
    received_bytes: float

class _Plan(TypedDict):
    moved: float
    minimum: float
    ideal: float
    between_unchanged: float
    orphaned: float
    peak_to_mean_before: float
    peak_to_mean_after: float
    method: Literal["exact", "sampled", "keys"]
    keys: int
    moved_keys: int
    transfers: list[_Transfer]
    nodes: list[_NodePlan]
    datacenters: list[_DatacenterPlan]
    moved_bytes: NotRequired[float]
    streams: list[_Stream]
    address_changes: list[_AddressChange]
    pins: list[_PinMove]
    warnings: list[str]

class _Arc(TypedDict):
    start: NotRequired[int | str]
    end: NotRequired[int | str | None]
    start_hex: NotRequired[str]
    end_hex: NotRequired[str]
    first: NotRequired[int]
    last: NotRequired[int]
    share: float
    holders: list[str]

class _MovingArc(_Arc, _Move): ...

class _Explanation(TypedDict):
    nodes: list[str]
    reasons: list[str]
    hashed: NotRequired[_StoredKey]
    hash: NotRequired[str]
    position: NotRequired[int]
    start: NotRequired[_StoredKey]
    token: NotRequired[int]
    partition: NotRequired[int]

class _Scheme(TypedDict):
    summary: str
    fields: frozenset[str]
    abilities: frozenset[str]

def schemes() -> dict[str, _Scheme]: ...

class ConsistentHashRing:
    def __init__(
        self, nodes: _Nodes | None = None, *, scheme: str | None = None, vnodes: int | None = None,
        copies: _Copies | None = None, hash: str | None = None, label: str | None = None,
        tie: str | None = None, hash_tag: str | None = None, options: _Options | None = None,
        source: _Options | None = None) -> None: ...
    def get_node(self, key: _Key, /) -> str | None: ...
    def get_nodes(self, keys: Iterable[_Key], /) -> list[str | None]: ...
    def get_node_indexes(self, keys: Iterable[_Key], /) -> array[int]: ...
    def get_replica_indexes(self, keys: Iterable[_Key], /, count: int) -> array[int]: ...
    def get_nodes_packed(self, keys: ReadableBuffer, /, width: int) -> list[str | None]: ...
    def get_replicas(self, key: _Key, /, count: int | None = None) -> list[str]: ...
    def get_live_replicas(self, key: _Key, /, down: Iterable[str],
                          count: int | None = None) -> list[tuple[str, str | None]]: ...
    def explain(self, key: _Key, /) -> _Explanation: ...
    def get_position(self, key: _Key, /) -> int: ...
    def get_node_by_position(self, position: int, /) -> str | None: ...
    def get_replicas_by_position(self, position: int, /, count: int | None = None) -> list[str]: ...
    def get_node_by_hash(self, hash: int, /) -> str | None: ...
    def get_replicas_by_hash(self, hash: int, /, count: int | None = None) -> list[str]: ...
    def walk(self, key: _Key, /) -> Iterator[str]: ...
    def walk_by_position(self, position: int, /) -> Iterator[str]: ...
    def walk_by_hash(self, hash: int, /) -> Iterator[str]: ...
    def get_arc(self, position: int, /, count: int | None = None) -> _Arc | None: ...
    def arcs(self) -> list[_Arc]: ...
    def moves(self, new: ConsistentHashRing, /) -> list[_MovingArc]: ...
    def add_node(
        self, name: str, weight: float = 1, zone: str | None = None, *, address: str | None = None,
        datacenter: str | None = None, down: bool = False, tokens: Iterable[int] | None = None,
        partitions: Iterable[tuple[int, int] | tuple[int, int, int]] | None = None,
        starts: Iterable[_Key] | None = None, bytes: int | None = None,
        id: int | None = None, num_tokens: int | None = None) -> None: ...
    def remove_node(self, name: str) -> None: ...
    def set_weight(self, name: str, weight: float) -> None: ...
    def apply(self, *, add: _Nodes | None = None, remove: Iterable[str] | None = None,
              update: Mapping[str, _Fields] | None = None,
              settings: _Fields | None = None) -> None: ...
    def rebalance(self, max_move: float = 1.0) -> None: ...
    def split_ranges(self, keys: Iterable[_Key], /) -> None: ...
    def pin(self, key: _Key, /, name: str) -> None: ...
    def unpin(self, key: _Key, /) -> None: ...
    def stats(self, keys: Iterable[_Key] | None = None) -> _Stats: ...
    def plan(self, new: ConsistentHashRing, keys: Iterable[_Key] | None = None) -> _Plan: ...
    def report(self, new: ConsistentHashRing | None = None, *, name: str | None = None,
               new_name: str | None = None) -> str: ...
    @classmethod
    def load(
        cls: type[_Ring], path: _Path, /, format: str | None = None, *, pool: str | None = None,
        copies: _Copies | None = None, rebalance: bool = False,
        ignore: Iterable[str] | None = None,
        weights_from: ConsistentHashRing | None = None) -> _Ring: ...
    @classmethod
    def loads(
        cls: type[_Ring], text: str | bytes, /, format: str | None = None, *,
        pool: str | None = None, copies: _Copies | None = None,
        rebalance: bool = False, ignore: Iterable[str] | None = None,
        weights_from: ConsistentHashRing | None = None) -> _Ring: ...
    def save(self, path: _Path, /) -> None: ...
    def dumps(self) -> str: ...
    def copy(self: _Ring) -> _Ring: ...
    @property
    def nodes(self) -> dict[str, _Node]: ...
    @property
    def settings(self) -> _Settings: ...
    @property
    def pins(self) -> dict[_StoredKey, str]: ...
    @property
    def fingerprint(self) -> str: ...
    @property
    def abilities(self) -> frozenset[str]: ...
    def __len__(self) -> int: ...
    def __contains__(self, name: object, /) -> bool: ...
    def __iter__(self) -> Iterator[str]: ...
    def __eq__(self, other: object, /) -> bool: ...
    __hash__: ClassVar[None]  # type: ignore[assignment]

@final
class Lease:
    @property
    def node(self) -> str: ...
    def release(self) -> None: ...
    def __enter__(self) -> Lease: ...
    def __exit__(self, *exception: object) -> None: ...

@final
class BoundedLoads:
    def __new__(cls, ring: ConsistentHashRing, factor: float = 1.25) -> BoundedLoads: ...
    def acquire(self, key: _Key, /, tried: Iterable[str] = ()) -> Lease: ...
    def set_ring(self, ring: ConsistentHashRing, /) -> None: ...
    def set_down(self, name: str, down: bool = True) -> None: ...
    def load(self, name: str | None = None) -> int: ...
