#!/bin/sh
# Usage: sh till.sh PERCENT_OFF CENTS...
. ./lib/price.sh
. ./lib/receipt.sh

percent=$1
shift
subtotal=$(sum "$@")
receipt "$subtotal" "$(discount "$subtotal" "$percent")"
