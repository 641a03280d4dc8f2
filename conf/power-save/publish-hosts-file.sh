#!/bin/sh
# Usage: publish-hosts-file.sh FILE NAMENODE...
# Copies the hosts file to each NameNode. dfsadmin then has the standby read it too.
set -eu
file=$1
shift
for name_node in "$@"; do
    rsync -- "$file" "$name_node:$file"
done
hdfs dfsadmin -refreshNodes
