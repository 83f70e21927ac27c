hashring(1)

# NAME

hashring - say which node owns a key, plan a change of cluster, and move the keys

# SYNOPSIS

*hashring* _COMMAND_ [_OPTIONS_] [_ARGUMENTS_]

*hashring* [_COMMAND_] *--help*

*hashring --version*

# DESCRIPTION

*hashring* says which server owns a key, shows what would move if the servers
changed, and moves it. It works on ring files, which *hashring*(5) describes.

Make a ring file with *new*, or with *import* from the configuration of a proxy or
cluster that you already run. *hashring new --help* lists the programs whose
placement it can match.

# EXAMPLES

Make a ring, look up a key, add a node, and see what would move:

```
hashring new cache-1 cache-2 cache-3 -o old.yaml
hashring lookup old.yaml user:42
hashring add old.yaml cache-4 -o new.yaml
hashring plan old.yaml new.yaml
```

# INPUT AND OUTPUT

A command that makes a ring prints it, or writes it atomically with *-o* _FILE_. It
never overwrites its input. Results go to standard output. Warnings and progress
go to standard error.

Give *-* in place of a file to read standard input. In place of a ring file you can
also name a pool in etcd, as *etcd://*_HOST_:_PORT_/_POOL_. See *PUBLISH* below.

A list of keys has one key on each line, and lines end in LF or CRLF. Empty lines
and a leading byte-order mark are skipped, but spaces are part of the key. For keys
that cannot be written that way, use *--hex*.

@COMMANDS@

# EXIT STATUS

0 means success, 1 a failure, and 2 bad usage. *plan* and *stats* exit with 3 if the
result exceeds *--max-moved* or *--max-load*. *migrate* has more statuses, which its
section lists.

# SEE ALSO

*hashring*(3), *hashring*(5)
