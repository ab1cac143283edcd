#!/bin/sh
. ./lib/price.sh

failed=0
check() {
  if [ "$2" = "$3" ]; then echo "ok    $1"; else echo "FAIL  $1: got $2, want $3"; failed=1; fi
}

check "two items" "$(sum 1299 450)" 1749
check "10% off 2000" "$(discount 2000 10)" 200
check "50% off 1298" "$(discount 1298 50)" 649
exit $failed
