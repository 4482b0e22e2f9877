# A volume as an engine hands it over: owned by root.
mkdir -p /data/notes
echo first > /data/notes/log
