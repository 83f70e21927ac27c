hashring(1)

# NAME

hashring - say which node owns a key, plan a change of cluster, and move the keys

# SYNOPSIS

*hashring* _COMMAND_ [_OPTIONS_] [_ARGUMENTS_]

*hashring* [_COMMAND_] *--help*

*hashring --version*

# DESCRIPTION

*hashring* works on ring files, which *hashring*(5) describes. It places keys by
its own schemes, or exactly as twemproxy, libmemcached, spymemcached, libketama,
Dalli, nginx, HAProxy, Envoy, Cassandra, Redis Cluster, Riak, go-redis and pymemcache do.

Commands that make a ring print it, or write it atomically with *-o* _FILE_. They
never overwrite their input. A file argument of *-* is standard input. Results go
to standard output; warnings and progress go to standard error.

In place of a ring file you can name a pool in etcd, as *etcd://*_HOST_:_PORT_/_POOL_.
See *publish*.

*migrate* also moves the slots of a Redis Cluster, between a ring that *import*
made from CLUSTER NODES and one that *add*, *set* or *remove* made from that.

In a list of keys, lines end in LF or CRLF, a leading byte-order mark is skipped,
an empty line is no key, and nothing else is trimmed. *--hex* carries any other key.

@COMMANDS@

# EXIT STATUS

0 for success, 1 for a failure and 2 for bad usage. *plan* and *stats* exit with 3
past *--max-moved* or *--max-load*. *migrate* adds its own, which are listed above.

# SEE ALSO

*hashring*(3), *hashring*(5)
