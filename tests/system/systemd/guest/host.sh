# shellcheck shell=bash
# AppArmor and Landlock.

# confine UNIT PROFILE_FILE: loads the profile, and makes it the unit's only sandbox beside its own.
confine() {
    apparmor_parser --replace --skip-cache "$2"
    profile=$(sed -n 's/^profile \([^ ]*\) .*/\1/p' "$2")
    printf '%s\n' '[Service]' "AppArmorProfile=$profile" > apparmor.conf
    drop_in "$1" apparmor.conf
}

# within COMMAND: a shell under the profile that was loaded last.
within() { aa-exec --profile "$profile" -- sh -c "$1"; }

# check_confined UNIT APPROVED_FOLDER
check_confined() {
    [[ $(< "/proc/$(systemctl show -P MainPID "$1")/attr/current") == "$profile (enforce)" ]]
    # As the folder's owner, since the profile may deny root its way past file modes.
    setpriv --reuid "$(stat -c %u "$2")" aa-exec --profile "$profile" -- sh -c "echo x > $2/apparmor-test"
    rm "$2/apparmor-test"
    fails within 'echo x > /srv/apparmor-test'
    fails within 'echo x > /run/apparmor-test'
    fails within '/usr/bin/true; exit'
    stop "$1"
}

check_apparmor() {
    confine nginx nginx.profile
    drive_nginx
    check_confined nginx /var/log/nginx
    confine redis-server redis-server.profile
    drive_redis
    check_confined redis-server /var/lib/redis
}

is_logged() { dmesg | grep "profile=\"$profile\"" | grep /srv/apparmor-audit > apparmor.log; }

# The job takes an exclusive lock on a file that it only reads.
check_apparmor_lock() {
    apparmor_parser --replace --skip-cache job.profile
    profile=$(sed -n 's/^profile \([^ ]*\) .*/\1/p' job.profile)
    within 'flock 9 9< /etc/passwd'
    fails within 'flock 9 9< /etc/group'
}

# In audit mode, a container's profile lets through all but what the engine's default refuses.
check_apparmor_audit() {
    apparmor_parser --replace --skip-cache audit.profile
    profile=$(sed -n 's/^profile \([^ ]*\) .*/\1/p' audit.profile)
    local setting=/proc/sys/kernel/domainname
    within '/usr/bin/true && /usr/bin/true'
    sh -c "cat $setting > $setting && cat /sys/kernel/security/lsm"
    fails within "/usr/bin/tee $setting < $setting; exit"
    fails within '/usr/bin/cat /sys/kernel/security/lsm; exit'
    # The kernel drops records that come too fast.
    eventually write_and_find
}

write_and_find() { within 'echo x > /srv/apparmor-audit' && is_logged; }

record_job() {
    systemctl stop job-socket 2> /dev/null || :
    systemd-run --quiet --collect --unit job-socket python3 -ISc \
        'import signal, socket; s = socket.socket(socket.AF_UNIX); s.bind("\0job"); s.listen(); signal.pause()'
    eventually grep -q @job /proc/net/unix
    mkdir -p /srv/job/out evidence
    cat > /srv/job/run <<'JOB'
set -e
cd /srv/job/out
flock 9 9< /etc/passwd
python3 -ISc 'import socket; socket.socket(socket.AF_UNIX).connect("\0job")'
sort -r /etc/passwd | gzip > users.part
mv users.part users.gz
echo "$GREETING" > "${1:-greeting}"
JOB
    GREETING=hello strace -f -yy -s 256 -o evidence/job.strace sh /srv/job/run
}

check_landlock() {
    local status=0 job=(sh landlock-run.sh sh /srv/job/run)
    rm /srv/job/out/*
    "${job[@]}" 2> refusal || status=$?
    [[ $status == 125 ]]
    grep -q 'landrun is not installed' refusal

    # A launcher that accepts every rule and enforces none.
    mkdir -p /srv/job/idle /srv/job/real
    # shellcheck disable=SC2016 # Its own shell expands these.
    printf '%s\n' '#!/bin/sh' 'until [ "$1" = -- ]; do shift; done; shift; exec "$@"' > /srv/job/idle/landrun
    chmod +x /srv/job/idle/landrun
    PATH=/srv/job/idle:$PATH "${job[@]}" 2> refusal || grep -q 'does not limit writes' refusal
    [[ ! -e /srv/job/out/users.gz ]]

    install landrun /srv/job/real/
    export PATH=/srv/job/real:$PATH GREETING='two words'
    "${job[@]}"
    gzip --test /srv/job/out/users.gz
    [[ $(< /srv/job/out/greeting) == "$GREETING" ]]
    fails "${job[@]}" /srv/job/outside
    [[ ! -e /srv/job/outside ]]
    sh landlock-run.sh bash -c ': <> /dev/tcp/127.0.0.1/9' 2>&1 | grep -q 'Permission denied'
    sh landlock-run.sh sh -c 'echo said > /dev/stderr' 2> /srv/job/said
    [[ $(< /srv/job/said) == said ]]
}
