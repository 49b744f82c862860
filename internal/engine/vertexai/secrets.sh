# shellcheck shell=sh disable=SC2154 # the settings come first
# Reads Secret Manager with the machine's own token, where the service cannot.

# get URL HEADER keeps the header, which may hold a token, out of the command line.
get() {
  if command -v curl >/dev/null; then
    printf 'header = "%s"\n' "$2" | curl -fsS --retry 3 -K - "$1"
  else
    HEADER=$2 python3 -c 'import os, sys, urllib.request as r
header = dict([os.environ["HEADER"].split(": ")])
print(r.urlopen(r.Request(sys.argv[1], headers=header)).read().decode())' "$1"
  fi 2>&9
}

# field NAME prints a string of the JSON that it reads.
field() { tr -d '\n ' | sed -n "s/.*\"$1\":\"\\([^\"]*\\)\".*/\\1/p"; }

# secret VARIABLE VERSION
secret() {
  _account=http://${GCE_METADATA_HOST:-metadata.google.internal}/computeMetadata/v1/instance/service-accounts/default
  _token=$(get "$_account/token" 'Metadata-Flavor: Google' | field access_token)
  _value=$(get "${_secret_manager}v1/$2:access" "Authorization: Bearer $_token" | field data)
  if [ -z "$_value" ]; then
    complain "the job's account does not have permission to read the secret $1, or the image has neither curl nor python3"
    return
  fi
  _value=$(printf %s "$_value" | base64 -d && echo .) && export "$1=${_value%.}"
}
