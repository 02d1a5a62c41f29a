#compdef autotune
# Completion of autotune for zsh. The program itself says what fits, so this script knows no commands.
_autotune() {
  local -a typed=("${(@Q)words[2,CURRENT-1]}") answer
  local result=1
  if compset -P 1 '--[^=]##='; then typed+=("${IPREFIX%=}"); fi
  answer=("${(@f)$(${(Q)~words[1]} __complete "${typed[@]}" "$PREFIX" 2>/dev/null)}")
  compadd -- "${(@)answer[2,-1]}" && result=0
  case $answer[1] in
    files) _files && result=0 ;;
    folders) _files -/ && result=0 ;;
  esac
  return result
}

# From fpath this file is the function's body; otherwise it is being sourced.
if [[ $funcstack[1] == _autotune ]]; then _autotune "$@"; else compdef _autotune autotune; fi
