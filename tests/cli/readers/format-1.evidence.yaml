# What a workload's recordings show, written by `sandbox-harden distill`. Do not edit.
sandbox_harden_evidence: 1
read_as:
  versions: [2]
  users: [0]
sources:
  - {name: files.txt, kind: listing, sha256: "53b7abee910f75a08df823dd9c77a19764f80d0468a7f0d593f30f6de13e8fbe", lines: 34, unread: 0}
  - {name: nginx.strace, kind: strace, sha256: "1fb8cb34bcf3bae4b5dd740ecd0bc75a0ac4c1a27f30415d20c50bbafbbb21b9", lines: 1041, unread: 0}
architecture: x86_64
user: 0
settled: [seccomp, capabilities, egress, filesystem]
calls:
  accept4: ok
  access: failed
  arch_prctl: ok
  bind: ok
  brk: ok
  chown: ok
  clock_nanosleep: ok
  clone: ok
  close: ok
  connect: ok
  dup2: ok
  epoll_create: ok
  epoll_ctl: ok
  epoll_wait: ok
  eventfd2: ok
  execve: ok
  exit_group: ok
  fcntl: ok
  futex: ok
  geteuid: ok
  getpid: ok
  getppid: ok
  getrandom: ok
  getsockopt: ok
  gettid: ok
  ioctl: ok
  listen: ok
  lseek: ok
  mkdir: ok
  mmap: ok
  mprotect: ok
  munmap: ok
  newfstatat: ok
  openat: ok
  prctl: ok
  pread64: ok
  prlimit64: ok
  pwrite64: ok
  pwritev: ok
  read: ok
  recvfrom: ok
  recvmsg: ok
  rseq: ok
  rt_sigaction: ok
  rt_sigprocmask: ok
  rt_sigreturn: ok
  rt_sigsuspend: ok
  sendfile: ok
  sendmsg: ok
  set_robust_list: ok
  set_tid_address: ok
  setgid: ok
  setgroups: ok
  setsockopt: ok
  setuid: ok
  shutdown: ok
  socket: ok
  socketpair: ok
  sysinfo: ok
  uname: ok
  unlink: ok
  wait4: ok
  write: ok
  writev: ok
sockets:
  AF_UNIX: ok
  AF_INET: ok
  AF_INET6: ok
privileged_acts:
  - {capability: CAP_CHOWN, rule: change-owner, what: "root changed the owner of /var/lib/nginx/body to 33", avoid: "give the files their owner in the image, or create them as that user", result: ok}
  - {capability: CAP_DAC_OVERRIDE, rule: override-mode, what: "root opened /var/log/nginx/error.log for writing; it is 33:4, mode 640", avoid: "run as the files' owner, or give the workload's user access in the image", result: ok}
  - {capability: CAP_NET_BIND_SERVICE, rule: low-port, what: "root bound 0.0.0.0:80, a port below 1024", avoid: "listen on a port above 1023 and map it", result: ok}
  - {capability: CAP_SETGID, rule: change-group, what: "root changed to gid 33", avoid: "start it with the group that it ends up in", result: ok}
  - {capability: CAP_SETGID, rule: set-groups, what: "root set its supplementary groups (setgroups)", avoid: "start it as the user that it ends up as", result: ok}
  - {capability: CAP_SETUID, rule: change-user, what: "root changed to uid 33", avoid: "start it as the user that it ends up as", result: ok}
egress:
  "192.0.2.20:9000/tcp": {addresses: ["192.0.2.20"], result: ok}
listeners:
  "0.0.0.0:80/tcp": ok
  "[::]:80/tcp": ok
writes:
  /run:
    result: ok
    targets: [/run]
    entries: {/run/nginx.pid: in-place}
    optional: pid-files
    writers: [0]
    ownership: "0:0:755"
  /var/lib/nginx:
    result: ok
    targets: [/var/lib/nginx]
    entries:
      /var/lib/nginx/body: directory
      /var/lib/nginx/fastcgi: directory
      /var/lib/nginx/proxy: directory
      /var/lib/nginx/scgi: directory
      /var/lib/nginx/uwsgi: directory
    writers: [0, 33]
    ownership: "0:0:755"
  /var/log/nginx:
    result: ok
    targets: [/var/log/nginx]
    entries: {/var/log/nginx/access.log: in-place, /var/log/nginx/error.log: in-place}
    leaves_files: true
    shipped_file: /var/log/nginx/access.log
    writers: [0, 33]
    ownership: "0:4:755"
life:
  programs: {/usr/sbin/nginx: ok}
  code_files:
    /usr/lib/x86_64-linux-gnu/libc.so.6: ok
    /usr/lib/x86_64-linux-gnu/libcrypt.so.1.1.0: ok
    /usr/lib/x86_64-linux-gnu/libcrypto.so.3: ok
    /usr/lib/x86_64-linux-gnu/libpcre2-8.so.0.11.2: ok
    /usr/lib/x86_64-linux-gnu/libssl.so.3: ok
    /usr/lib/x86_64-linux-gnu/libz.so.1.2.13: ok
    /usr/sbin/nginx: ok
  signals_handled:
    SIGHUP: ok
    SIGINT: ok
    SIGQUIT: ok
    SIGUSR1: ok
    SIGUSR2: ok
    SIGALRM: ok
    SIGTERM: ok
    SIGCHLD: ok
    SIGWINCH: ok
    SIGIO: ok
  signals_received: {SIGHUP: ok, SIGQUIT: ok, SIGUSR1: ok, SIGCHLD: ok, SIGIO: ok}
  processes_started: ok
  listened: ok
  clients: ok
  endings: [{program: /usr/sbin/nginx, from_start: true, exit: 0, stop_signal: SIGQUIT}]
remarks:
  - {axis: capabilities, text: "No evidence shows file capabilities, and a program that carries one does not start once it is dropped. Add the output of `getcap -r /`, or the tar from `docker export`."}
directory_links:
  /var/run: /run
citations:
  files: [nginx.strace]
  calls: {accept4: [6, "0:384 accept4"], access: [1, "0:4 access"], arch_prctl: [1, "0:64 arch_prctl"], bind: [2, "0:186 bind"], brk: [11, "0:2 brk"], chown: [5, "0:166 chown"], clock_nanosleep: [1, "0:641 clock_nanosleep"], clone: [4, "0:232 clone"], close: [90, "0:8 close"], connect: [5, "0:129 connect"], dup2: [5, "0:221 dup2"], epoll_create: [6, "0:161 epoll_create"], epoll_ctl: [42, "0:327 epoll_ctl"], epoll_wait: [34, "0:343 epoll_wait"], eventfd2: [4, "0:323 eventfd2"], execve: [1, "0:1 execve"], exit_group: [5, "0:798 exit_group"], fcntl: [22, "0:180 fcntl"], futex: [19, "0:84 futex"], geteuid: [6, "0:127 geteuid"], getpid: [5, "0:82 getpid"], getppid: [1, "0:83 getppid"], getrandom: [1, "0:78 getrandom"], getsockopt: [1, "0:483 getsockopt"], gettid: [41, "0:196 gettid"], ioctl: [16, "0:185 ioctl"], listen: [4, "0:187 listen"], lseek: [8, "0:146 lseek"], mkdir: [10, "0:164 mkdir"], mmap: [32, "0:3 mmap"], mprotect: [8, "0:68 mprotect"], munmap: [1, "0:77 munmap"], newfstatat: [51, "0:6 newfstatat"], openat: [43, "0:5 openat"], prctl: [4, "0:310 prctl"], pread64: [4, "0:53 pread64"], prlimit64: [4, "0:76 prlimit64"], pwrite64: [13, "0:219 pwrite64"], pwritev: [1, "0:452 pwritev"], read: [30, "0:10 read"], recvfrom: [21, "0:389 recvfrom"], recvmsg: [30, "0:372 recvmsg"], rseq: [1, "0:67 rseq"], rt_sigaction: [12, "0:206 rt_sigaction"], rt_sigprocmask: [5, "0:222 rt_sigprocmask"], rt_sigreturn: [7, "0:503 rt_sigreturn"], rt_sigsuspend: [6, "0:286 rt_sigsuspend"], sendfile: [3, "0:412 sendfile"], sendmsg: [16, "0:273 sendmsg"], set_robust_list: [5, "0:66 set_robust_list"], set_tid_address: [1, "0:65 set_tid_address"], setgid: [4, "0:246 setgid"], setgroups: [4, "0:302 setgroups"], setsockopt: [3, "0:184 setsockopt"], setuid: [4, "0:306 setuid"], shutdown: [1, "0:491 shutdown"], socket: [7, "0:128 socket"], socketpair: [8, "0:225 socketpair"], sysinfo: [1, "0:115 sysinfo"], uname: [3, "0:117 uname"], unlink: [2, "0:449 unlink"], wait4: [7, "0:805 wait4"], write: [47, "0:197 write"], writev: [7, "0:390 writev"]}
  egress: {"192.0.2.20:9000/tcp result": [1, "0:481 connect 192.0.2.20:9000"]}
  life: {"programs /usr/sbin/nginx": [1, "0:1 execve"], "code_files /usr/lib/x86_64-linux-gnu/libc.so.6": [1, "0:58 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libcrypt.so.1.1.0": [1, "0:13 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libcrypto.so.3": [1, "0:38 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libpcre2-8.so.0.11.2": [1, "0:22 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libssl.so.3": [1, "0:30 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libz.so.1.2.13": [1, "0:47 mmap"], "code_files /usr/sbin/nginx": [1, "0:1 execve"], "signals_handled SIGHUP": [1, "0:206 rt_sigaction SIGHUP"], "signals_handled SIGINT": [1, "0:213 rt_sigaction SIGINT"], "signals_handled SIGQUIT": [1, "0:210 rt_sigaction SIGQUIT"], "signals_handled SIGUSR1": [1, "0:207 rt_sigaction SIGUSR1"], "signals_handled SIGUSR2": [1, "0:211 rt_sigaction SIGUSR2"], "signals_handled SIGALRM": [1, "0:212 rt_sigaction SIGALRM"], "signals_handled SIGTERM": [1, "0:209 rt_sigaction SIGTERM"], "signals_handled SIGCHLD": [1, "0:215 rt_sigaction SIGCHLD"], "signals_handled SIGWINCH": [1, "0:208 rt_sigaction SIGWINCH"], "signals_handled SIGIO": [1, "0:214 rt_sigaction SIGIO"], "signals_received SIGHUP": [1, "0:500 - SIGHUP"], "signals_received SIGQUIT": [1, "0:948 - SIGQUIT"], "signals_received SIGUSR1": [1, "0:880 - SIGUSR1"], "signals_received SIGCHLD": [3, "0:802 - SIGCHLD"], "signals_received SIGIO": [1, "0:845 - SIGIO"], processes_started: [4, "0:232 clone"], listened: [4, "0:187 listen"], clients: [6, "0:384 accept4"], "endings 0 place": [1, "0:1040 exit_group"]}
  listeners: {"0.0.0.0:80/tcp": [2, "0:187 listen 0.0.0.0:80"], "[::]:80/tcp": [2, "0:193 listen [::]:80"]}
  privileged_acts: {"0 result": [5, "0:166 chown /var/lib/nginx/body", "0:169 chown /var/lib/nginx/proxy", "0:172 chown /var/lib/nginx/fastcgi", "0:175 chown /var/lib/nginx/uwsgi", "0:178 chown /var/lib/nginx/scgi"], "1 result": [6, "0:179 openat /var/log/nginx/error.log", "0:181 openat /var/log/nginx/access.log"], "2 result": [2, "0:186 bind 0.0.0.0:80", "0:192 bind [::]:80"], "3 result": [4, "0:246 setgid gid 33"], "4 result": [4, "0:302 setgroups"], "5 result": [4, "0:306 setuid uid 33"]}
  sockets: {AF_UNIX: [4, "0:128 socket"], AF_INET: [2, "0:183 socket"], AF_INET6: [1, "0:188 socket"]}
  writes: {"/run result": [2, "0:218 openat /run/nginx.pid"], "/var/lib/nginx result": [12, "0:164 mkdir /var/lib/nginx/body", "0:167 mkdir /var/lib/nginx/proxy", "0:170 mkdir /var/lib/nginx/fastcgi", "0:176 mkdir /var/lib/nginx/scgi", "0:173 mkdir /var/lib/nginx/uwsgi", "0:448 openat /var/lib/nginx/body/0000000001"], "/var/log/nginx result": [10, "0:179 openat /var/log/nginx/error.log", "0:181 openat /var/log/nginx/access.log"]}
checksum: "b6b66d7cb57db68b8cb515ec2c5d17d90d18d5c2a472ed96cf6b13fdd42252b0"
