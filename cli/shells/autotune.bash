# Completion of autotune for bash. The program itself says what fits, so this script knows no commands.
_autotune() {
  local word current=$2 typed=() answer paths=()
  # Bash breaks --flag=value into three words.
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    [[ $word == = ]] || typed+=("$word")
  done
  mapfile -t answer < <("${1/#\~\//$HOME/}" __complete "${typed[@]}" "$current" 2>/dev/null)
  case ${answer[0]-} in
    files) mapfile -t paths < <(compgen -f -- "$current") ;;
    folders) mapfile -t paths < <(compgen -d -- "$current") ;;
  esac
  ((${#paths[@]} == 0)) || compopt -o filenames 2>/dev/null
  COMPREPLY=("${answer[@]:1}" "${paths[@]}")
}
complete -F _autotune autotune
