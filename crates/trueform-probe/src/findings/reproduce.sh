#!/bin/sh
# @HEADING@
#
# Usage: reproduce CLI [INIT-ARGS...]
# CLI is terraform, tofu or trueform. This makes real objects, and destroys them again.
# It exits with 0 if the fault shows, 1 if it does not, and 2 if the steps cannot be run.
set -u
[ $# -gt 0 ] || { echo "Usage: $0 CLI [INIT-ARGS...]" >&2; exit 2; }
here=$(cd "$(dirname "$0")" && pwd) origin=$PWD cli=$1
shift
case $cli in /*) ;; */*) cli=$origin/$cli ;; esac
for word; do
  shift
  case $word in -plugin-dir=[!/]*) word=-plugin-dir=$origin/${word#*=} ;; esac
  set -- "$@" "$word"
done

work=$(mktemp -d) && cd "$work" || exit 2
latest=main
unset TF_DATA_DIR TF_WORKSPACE
TF_VAR_run=tfp$(od -An -N4 -tx1 /dev/urandom | tr -d ' \n')
# trueform would otherwise hold back a replacement that only repeats.
export TF_VAR_run TF_INPUT=0 TRUEFORM_AS_TERRAFORM=1
cp "$here/common.tf" "$here/start/main.tf" . || exit 2

# on STATE COMMAND...: runs the CLI on one of the states, and keeps its output in `log`.
on() {
  state=$1.state verb=$2
  shift 2
  rm -f terraform.tfstate
  [ ! -f "$state" ] || cp "$state" terraform.tfstate
  if [ "$verb" = state ]; then "$cli" state "$@"; else "$cli" "$verb" -no-color "$@"; fi >log 2>&1
  status=$?
  [ ! -f terraform.tfstate ] || cp terraform.tfstate "$state"
  printf '\n$ %s %s\n' "$verb" "$*"
  cat log
  return $status
}
use() { cp "$here/$1/main.tf" main.tf; }
apply() { latest=$1 && use "$2" && on "$1" apply -auto-approve; }
plan() { use "$2" && on "$1" plan; }
printed() { tr -s '[:space:]' ' ' <log | grep -q "$@"; }
# A plan does not print a change between null and "", and then shows no known value changing.
changes() { printed -E "[-+~] $1 " || ! grep -E '^ {6,}[-+~] .* = ' log | grep -qv 'known after apply'; }
value() { echo "nonsensitive(sensitive(base64encode($2)))" | on "$1" console | sed -n 's/^"\(.*\)"$/\1/p'; }
need() {
  grep -qs "\"$1\"" secrets.auto.tfvars.json || printenv "TF_VAR_$1" >/dev/null ||
    { echo "Set TF_VAR_$1, or name a file that has $1 in PROBE_SECRETS." >&2; exit 2; }
}
give_up() { echo "A step did not go as it should, so the fault was not reached." >&2; exit 2; }
@HELPERS@
finish() {
  result=$?
  cp "$here/start/main.tf" main.tf
  [ ! -d older ] || (reinstall -plugin-dir="$work/older")
  if [ ! -f "$latest.state" ] || on "$latest" destroy -auto-approve -refresh=false >cleanup ||
    on "$latest" destroy -auto-approve >cleanup; then
    cd / && rm -rf "$work"
  else
    cat cleanup
    echo "Not all could be destroyed. The state is $work/$latest.state." >&2
  fi
  echo "Any object whose name holds $TF_VAR_run was made by this script."
  exit "$result"
}
trap finish EXIT
trap 'exit 2' INT TERM

@SECRETS@
"$cli" init -no-color "$@" >log 2>&1 || { cat log; give_up; }
@STEPS@

if @CHECK@; then
  echo "The fault shows."
else
  echo "The fault does not show."
  exit 1
fi
