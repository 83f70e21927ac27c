# The command works out the choices, already quoted. Where it has none, bash offers files.
_hashring() {
  mapfile -t COMPREPLY < <("${1/#\~\//$HOME/}" --complete \
    "${COMP_LINE:0:COMP_POINT}" "${COMP_LINE:COMP_POINT}" "$2" 2>/dev/null)
}
complete -o default -F _hashring hashring
