# Bash completion for the ocellus command. The build fills in the subcommands and the zoo's model names.
# shellcheck shell=bash

# Sets the caller's subcommands, flags, options and first variables to what may follow the command in $1.
_ocellus_describe() {
  case $1 in
    # @COMMANDS@
    *) return 1 ;;
  esac
}

_ocellus() {
  local word=$2 previous=$3 call=ocellus subcommands flags options first words='' each
  _ocellus_describe $call
  for each in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    _ocellus_describe "$call $each" && call+=" $each"
  done
  if [[ $previous == --device ]]; then
    words='CPU GPU AUTO REFERENCE'
  elif [[ $previous == --precision ]]; then
    words='f32 f16'
  elif [[ $previous == --model ]]; then
    words='@ZOO@'
  elif [[ " $options " == *" $previous "* ]]; then
    return
  elif [[ $word == -* ]]; then
    words="$flags $options"
  elif [[ $first == MODEL || $first == NAME ]]; then
    words='@ZOO@'
  else
    words=$subcommands
  fi
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
  # A model may be a file too.
  if [[ $words == '@ZOO@' ]]; then
    compopt -o filenames 2>/dev/null
    mapfile -t -O ${#COMPREPLY[@]} COMPREPLY < <(compgen -f -- "$word")
  fi
}

complete -o default -F _ocellus ocellus
