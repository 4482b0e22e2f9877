# Lies in a unit's kit, and moves the traces of a run that has ended into a folder of their own.
kit=$(dirname "$0")
ended=$kit/ended.$(date +%s%N)
mkdir "$ended"
find "$kit/traces" -maxdepth 1 -type f -name '*.strace' -exec mv -t "$ended" {} +
