# Commands, options and schemes come from the command's own help, so they cannot fall behind it.
_hashring() {
  local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
  local program=${COMP_WORDS[0]} command=${COMP_WORDS[1]} words
  if ((COMP_CWORD == 1)); then
    words="$("$program" --help | sed -n '/^Commands:/,/^$/s/^  \([^ ]*\) .*/\1/p') --help --version"
  elif [[ $previous == --scheme ]]; then
    words=$("$program" new --help | sed -n '/^Schemes:/,/^$/s/^  \([^ ]*\) .*/\1/p')
  elif [[ $current == -* ]]; then
    words=$("$program" help "$command" 2>/dev/null | sed -n '/^Options:/,/^$/s/^.\{6\}\(--[^ ]*\).*/\1/p')
  elif [[ $command == import ]] && ((COMP_CWORD == 2)); then
    words=$("$program" import --help | sed -n '/FORMAT is/,/^$/s/^  \([^ ]*\) .*/\1/p')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current")
}
complete -o default -F _hashring hashring
