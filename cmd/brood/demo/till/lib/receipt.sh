# receipt SUBTOTAL DISCOUNT
receipt() {
  printf 'subtotal %6d\ndiscount %6d\nto pay   %6d\n' "$1" "$2" $(($1 - $2))
}
