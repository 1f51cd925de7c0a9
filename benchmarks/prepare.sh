#!/bin/sh
# Fetches the benchmark's inputs into a folder: Linux 6.1, Django and a current git.
# Needs Debian 12's package lists, pip and micromamba. Run it again to fetch only what is missing.
set -eu
mkdir -p "${1:?usage: benchmarks/prepare.sh FOLDER}"
cd "$1"
if [ ! -d linux ]; then
    apt-get download linux-source-6.1
    dpkg-deb -x linux-source-6.1_*.deb deb
    tar xf deb/usr/src/linux-source-6.1.tar.xz
    # Debian's last lines ignore the whole tree.
    sed -i '/^# Debian packaging/,$d' linux-source-6.1/.gitignore
    mv linux-source-6.1 linux
    rm -r deb linux-source-6.1_*.deb
fi
if [ ! -d django ]; then
    python3 -m pip download --quiet --no-deps --no-binary :all: 'django==5.2.*'
    mkdir django
    tar xf django-*.tar.gz -C django --strip-components 1
    rm django-*.tar.gz
fi
[ -d git ] || micromamba create --yes --quiet --prefix "$PWD/git" --channel conda-forge git
