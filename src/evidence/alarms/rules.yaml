# Acts that a reviewer must see, by what an attacker needs: credentials, a way to stay, a way to run
# code, a way in or out, and a way to the host. An act raises the first alarm that has a sign for it.
#
# verb             What was done; evidence/activity.rs lists them.
# matching, except Patterns with * and ?. One without a slash is a file's name. One that starts with a
#                  slash holds all that is under that path, and any other does so at any depth.
# when             serving: by a program that had taken a client, or that such a program started.
#                  only-serving: the same, where that program did not also do it before.
#                  spawned: by a program that has a parent other than a shell.
# subject          public-address: one that no DNS answer named.
#                  one-of-many: one of eight or more that the program reaches with no DNS answer.
#                  foreign-program: one that is no part of its parent's package.
# honest_programs  Installed programs whose job this is.

# Other programs run or trust what is written in these. A grant in one is a high risk.
trusted_places: &trusted >-
  /bin /sbin /lib /lib32 /lib64 /libx32 /boot
  /usr/bin /usr/sbin /usr/lib /usr/lib32 /usr/lib64 /usr/libexec /usr/share/perl* /usr/share/java /usr/share/php
  /usr/share/ca-certificates /usr/local/bin /usr/local/sbin /usr/local/lib /usr/local/lib64 /usr/local/libexec
  /usr/local/share/perl* /usr/local/share/ca-certificates
  usr/local/*/bin usr/local/*/lib opt/*/bin opt/*/sbin opt/*/lib .local/bin .local/lib .cargo/bin
  site-packages/ dist-packages/ node_modules/ cgi-bin/ .git/hooks .git/config
  /etc/cron* /etc/anacrontab /etc/periodic /var/spool/cron /var/spool/at /var/spool/anacron
  /etc/init /etc/init.d /etc/inittab /etc/rc.* /etc/rc?.d /etc/local.d /etc/systemd /etc/xdg /etc/udev
  systemd/system systemd/user systemd/*generator* .config/autostart /etc/supervisor* /etc/s6* /etc/services.d
  /etc/profile /etc/profile.d /etc/bash* /etc/zsh /etc/environment /etc/skel /etc/update-motd.d /etc/logrotate.d
  /etc/ld.so.preload /etc/ld.so.conf* /etc/ld-musl-* /etc/modprobe.d /etc/modules-load.d /etc/alternatives /etc/apt /etc/apk
  /etc/passwd /etc/group /etc/shadow /etc/gshadow /etc/sudoers* /etc/doas* /etc/pam.* /etc/security /etc/nsswitch.conf
  /etc/ssh /etc/ssl/certs /etc/pki /etc/kubernetes /etc/docker
  /root/.ssh /home/*/.ssh .ssh/ authorized_keys* .rhosts
  .profile .bashrc .bash_profile .bash_login .bash_logout .zshrc .zshenv .zprofile .gitconfig

alarms:
  - id: reaches-host
    title: reaches for the engine or the host
    gain: leave the sandbox, and take over the host or its other workloads
    honest: A proxy that finds its services through the engine, a CI runner and a monitoring agent do this.
    signs:
      - verb: connects
        matching: >-
          docker.sock podman.sock containerd*.sock* crio.sock cri-dockerd.sock dockershim.sock buildkitd.sock
          kubelet.sock libvirt-sock snapd.socket lxd/unix.socket systemd/private
      - verb: reaches
        matching: "*:2375 *:2376 *:10250 *:10255"
      - verb: reads
        matching: >-
          /proc/*/root /proc/kcore /dev/mem /dev/kmem /dev/port /dev/sd* /dev/vd* /dev/xvd* /dev/nvme* /dev/dm-*
          /dev/mapper /var/lib/docker /var/lib/containerd /var/lib/kubelet
        except: /proc/self/root
      - verb: changes
        matching: >-
          /proc/*/root /proc/sys/kernel /proc/sys/fs/binfmt_misc /proc/sysrq-trigger /sys/kernel release_agent
          notify_on_release /dev/mem /dev/kmem /dev/port /dev/sd* /dev/vd* /dev/xvd* /dev/nvme* /dev/dm-* /dev/mapper
          /var/lib/docker /var/lib/containerd /var/lib/kubelet
        except: /proc/self/root
      - verb: calls
        when: serving
        matching: init_module finit_module kexec_* mount move_mount setns open_by_handle_at bpf

  - id: reaches-cloud-identity
    title: asks the cloud or the cluster for its credentials
    gain: act as this machine or pod in the cloud account or the cluster
    honest: A cloud's own library does this when it is given no keys, and so does a Kubernetes controller.
    signs:
      - verb: reaches
        matching: "169.254.169.254* 169.254.170.* 100.100.100.200* 168.63.129.16* *fd00:ec2::* metadata.google.internal* metadata.goog*"
      - verb: reads
        matching: secrets/kubernetes.io/serviceaccount secrets/eks.amazonaws.com secrets/pods.eks.amazonaws.com secrets/azure
        except: ca.crt namespace

  - id: reads-credentials
    title: reads credentials
    gain: log in elsewhere as a user, or as this service
    honest: A login service reads password hashes, and a client of a cloud or a database reads the keys that it was given.
    signs:
      - verb: reads
        matching: etc/shadow* etc/gshadow* etc/security/opasswd etc/sudoers* /var/backups/*shadow* etc/krb5.keytab
        honest_programs: >-
          sshd sshd-session dropbear login su sudo runuser unix_chkpwd cron crond passwd chpasswd useradd usermod
          userdel groupadd groupmod adduser addgroup saslauthd vsftpd proftpd
      - verb: reads
        matching: .ssh/ id_rsa id_dsa id_ecdsa* id_ed25519* ssh_host_*_key
        except: "*.pub known_hosts* authorized_keys*"
        honest_programs: sshd sshd-session ssh-keygen
      - verb: reads
        matching: >-
          .aws/ .azure/ .config/gcloud .oci/ .kube/ .docker/config.json containers/auth.json .config/gh .gnupg/
          .terraform.d/ etc/kubernetes/*.conf etc/kubernetes/pki .password-store/ .bitcoin/ wallet.dat
          .s3cfg .boto .netrc .git-credentials .pgpass .my.cnf .pypirc .vault-token *.tfstate *.kdbx rclone.conf
          .*_history
      - verb: reads
        matching: /proc/*/environ /proc/*/mem /proc/*/task/*/environ /proc/*/task/*/mem
        except: /proc/self
      # A service reads its own secrets as it starts.
      - verb: reads
        when: only-serving
        matching: >-
          /run/secrets /var/run/secrets /run/credentials /vault/secrets /etc/ssl/private /etc/letsencrypt /proc/self/environ
          .env .env.* .npmrc .htpasswd *.key *key.pem *.p12 *.pfx *.jks *.keytab credentials credentials.json secrets.y*ml
        except: ca.crt namespace

  - id: spies-on-others
    title: looks into other processes, or at all traffic, while it serves
    gain: take the secrets that pass through them
    honest: A profiler, a crash reporter or a network monitor does this.
    signs:
      - verb: calls
        when: serving
        matching: ptrace process_vm_readv process_vm_writev pidfd_getfd
      - verb: uses
        when: only-serving
        matching: raw-socket

  - id: runs-what-it-wrote
    title: runs or loads what it wrote
    gain: bring in code that is in no image, and run it
    honest: A Java or .NET library unpacks native code, a template engine compiles pages, and an installer copies its application.
    signs:
      - verb: runs-own
      - verb: starts
        matching: /tmp /var/tmp /dev/shm

  - id: plants-code
    title: writes where something will be run or trusted from
    gain: have its code run later, by this workload or another program, and so outlast a restart
    honest: An entry point may make host keys, add a user or install a plug-in, which is better done in the image.
    signs:
      - verb: changes
        matching: *trusted
        except: node_modules/.cache
      - verb: changes
        matching: >-
          *.py *.pyc *.pth *.js *.mjs *.cjs *.node *.php *.phtml *.phar *.jsp *.jspx *.asp *.aspx *.cgi *.rb *.pl *.pm
          *.lua *.sh *.so *.so.* *.jar *.war *.class *.dll *.wasm *.ko .htaccess .user.ini
          /etc/hosts /etc/resolv.conf /proc/*/mem
        except: /proc/self
      - verb: changes
        when: only-serving
        matching: /etc
      - verb: replaces

  - id: covers-tracks
    title: erases a log, or changes the record of logins and commands
    gain: hide that they were there
    honest: A server may rotate its own logs, and a login service writes the record of logins.
    signs:
      - verb: changes
        matching: /var/log/wtmp /var/log/btmp /var/log/lastlog /var/log/auth.log /var/log/secure /var/log/audit .*_history
        honest_programs: &loggers sshd sshd-session dropbear login su sudo useradd rsyslogd syslog-ng syslogd logrotate auditd
      - verb: erases
        matching: /var/log access*log* error*log* audit*log*
        except: "*.lock *.lck *.pid *.tmp *.sock"
        honest_programs: *loggers

  - id: makes-setuid
    title: makes a program that runs as its owner
    gain: regain this user's rights from any other account that can reach the file
    honest: A package manager does this as it installs.
    signs:
      - verb: makes-setuid

  - id: hands-over-connection
    title: gives a network connection to a program as its input
    gain: type commands into the workload from the other end, as a reverse shell does
    honest: inetd and socket activation start servers this way.
    signs:
      - verb: starts-on-socket
        honest_programs: sshd sshd-session

  - id: server-starts-program
    title: starts another program while it serves
    gain: run commands of their choice, which is how most exploits of a server go on
    honest: A server may call a converter or a mailer, run a hook, or log a user in.
    signs:
      - verb: starts
        when: serving
        subject: foreign-program

  - id: starts-tool
    title: starts a tool that fetches, builds, scans or tunnels
    gain: bring in code, look around the network, or carry data out
    honest: An entry point may wait for a peer with curl or nc, or fetch its settings.
    signs:
      - verb: starts
        when: spawned
        matching: >-
          curl wget aria2c fetch tftp ftp lftp scp sftp ssh rsync rclone nc nc.* ncat netcat socat telnet ngrok chisel tor
          nmap masscan zmap tcpdump tshark gdb strace nsenter unshare insmod modprobe crontab at shred
          apt apt-get dpkg apk yum dnf rpm pip pip3 gem gcc cc clang docker podman kubectl crictl ctr xmrig*

  - id: server-opens-port
    title: opens another port while it serves
    gain: come back in through a port that nobody watches
    honest: FTP opens a port for each transfer, and a debugger or an admin command may open one.
    signs:
      - verb: listens
        when: only-serving

  - id: sweeps-network
    title: tries many addresses or ports that it never looked up
    gain: find what else can be reached, and attack it next
    honest: A cluster's members and a monitoring service may know their peers by address.
    signs:
      - verb: reaches
        subject: one-of-many
        honest_programs: &forwarders nginx haproxy envoy caddy traefik squid varnishd dnsmasq named unbound coredns

  - id: reaches-login-port
    title: connects to another machine's login port while it serves
    gain: move on to the next machine
    honest: A bastion, a Git server or a backup service does this.
    signs:
      - verb: reaches
        when: serving
        matching: "*:22 *:23 *:445 *:3389 *:5900 *:5985 *:5986"

  - id: calls-bare-address
    title: calls a public address that it never looked up
    gain: take orders from a machine of their own, and send it data
    honest: An upstream or a resolver may be configured by its address. Name the host (`m`) if you know it.
    signs:
      - verb: reaches
        when: serving
        subject: public-address
        honest_programs: *forwarders
      - verb: reaches
        when: spawned
        subject: public-address
        honest_programs: *forwarders

  - id: too-many-acts
    title: does more than can be kept
    gain: hide an act among thousands of others
    honest: An installer, a scanner or a backup touches many files.
    signs: []
