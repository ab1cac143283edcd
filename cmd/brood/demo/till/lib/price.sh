# sum CENTS...
sum() {
  total=0
  for cents in "$@"; do total=$((total + cents)); done
  echo "$total"
}

# discount CENTS PERCENT
discount() {
  echo $(($1 / 100 * $2))
}
