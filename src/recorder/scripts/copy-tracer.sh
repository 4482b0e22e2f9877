# Copies strace with its libraries into the folder $1. It then runs in any image, even one with no shell.
mkdir -p "$1"
for file in "$(command -v strace)" $(ldd "$(command -v strace)" | grep -o '/[^ ]*'); do cp "$file" "$1"; done
mv "$1"/ld-* "$1/loader"
chmod -R a+rX "$1"
