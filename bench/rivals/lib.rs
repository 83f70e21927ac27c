//! The rivals, as a shared library for bench/rivals.c. Each has a `_new`, which takes the nodes'
//! names and returns a table that is never freed, and a `_get`, which looks up a key.
use std::ffi::{c_char, CStr};
use std::hash::{BuildHasherDefault, Hasher};
use std::net::SocketAddr;
use std::slice::from_raw_parts;

use pingora_ketama::{Bucket, Continuum};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

type Name = *const c_char;

unsafe fn texts<'a>(names: *const Name, count: usize) -> impl Iterator<Item = &'a CStr> {
    from_raw_parts(names, count).iter().map(|&name| CStr::from_ptr(name))
}

/// Each table owns its names, as a ring of ours does.
unsafe fn copies(names: *const Name, count: usize) -> Vec<Name> {
    texts(names, count).map(|name| name.to_owned().into_raw().cast_const()).collect()
}

#[no_mangle]
unsafe extern "C" fn pingora_new(names: *const Name, count: usize) -> Box<Continuum> {
    let buckets: Vec<_> = texts(names, count)
        .map(|name| Bucket::new(name.to_str().unwrap().parse().unwrap(), 1))
        .collect();
    Box::new(Continuum::new(&buckets))
}

/// Pingora's nodes are socket addresses and have no names, so this returns the IPv4 address.
#[no_mangle]
unsafe extern "C" fn pingora_get(ring: &Continuum, key: *const u8, length: usize) -> u32 {
    match ring.node(from_raw_parts(key, length)) {
        Some(SocketAddr::V4(address)) => address.ip().to_bits(),
        _ => 0,
    }
}

/// Passes on a finished hash, since XXH3 in one call is faster than XXH3 as a `Hasher`.
#[derive(Default)]
struct Prehashed(u64);

impl Hasher for Prehashed {
    fn write(&mut self, _: &[u8]) {
        unreachable!("keys are u64")
    }
    fn write_u64(&mut self, hash: u64) {
        self.0 = hash;
    }
    fn finish(&self) -> u64 {
        self.0
    }
}

type Anchor = anchorhash::AnchorHash<u64, Name, BuildHasherDefault<Prehashed>>;

/// AnchorHash cannot grow past its capacity, and spare capacity slows it. It gets a tenth.
#[no_mangle]
unsafe extern "C" fn anchor_new(names: *const Name, count: usize) -> Box<Anchor> {
    let builder = anchorhash::Builder::with_hasher(BuildHasherDefault::default());
    let capacity = (count + count / 10).try_into().unwrap();
    Box::new(builder.with_resources(copies(names, count)).build(capacity))
}

#[no_mangle]
unsafe extern "C" fn anchor_get(anchor: &Anchor, key: *const u8, length: usize) -> Name {
    *anchor.get_resource(xxh3_64(from_raw_parts(key, length))).unwrap_unchecked()
}

/// The prime that Envoy uses by default.
const MAGLEV_SLOTS: usize = 65537;

struct Maglev {
    names: Vec<Name>,
    slots: [u16; MAGLEV_SLOTS],
}

/// The nodes take turns to claim the next free slot in their own permutation.
#[no_mangle]
unsafe extern "C" fn maglev_new(names: *const Name, count: usize) -> Box<Maglev> {
    const FREE: u16 = u16::MAX;
    let mut permutations: Vec<_> = texts(names, count)
        .map(|name| {
            let hash = |seed| xxh3_64_with_seed(name.to_bytes(), seed) as usize;
            (hash(0) % MAGLEV_SLOTS, hash(1) % (MAGLEV_SLOTS - 1) + 1)
        })
        .collect();
    let mut slots = [FREE; MAGLEV_SLOTS];
    for node in (0..count).cycle().take(MAGLEV_SLOTS) {
        let (next, skip) = &mut permutations[node];
        while slots[*next] != FREE {
            *next = (*next + *skip) % MAGLEV_SLOTS;
        }
        slots[*next] = node as u16;
    }
    Box::new(Maglev { names: copies(names, count), slots })
}

/// A multiplication finds the slot, which is faster than the usual remainder.
#[no_mangle]
unsafe extern "C" fn maglev_get(maglev: &Maglev, key: *const u8, length: usize) -> Name {
    let slot = (xxh3_64(from_raw_parts(key, length)) as u128 * MAGLEV_SLOTS as u128) >> 64;
    *maglev.names.get_unchecked(maglev.slots[slot as usize] as usize)
}

struct Modulo(Vec<Name>);

#[no_mangle]
unsafe extern "C" fn modulo_new(names: *const Name, count: usize) -> Box<Modulo> {
    Box::new(Modulo(copies(names, count)))
}

#[no_mangle]
unsafe extern "C" fn modulo_get(Modulo(names): &Modulo, key: *const u8, length: usize) -> Name {
    names[xxh3_64(from_raw_parts(key, length)) as usize % names.len()]
}
