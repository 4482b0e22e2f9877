# What a workload's recordings show, written by `sandbox-harden distill`. Do not edit.
sandbox_harden_evidence: 1
read_as:
  versions: [2]
  users: [0]
sources:
  - {name: web.files.txt, kind: listing, sha256: edb770feb2c6b20fc445c2cfb4730856c98322cbde5243b8f14c0fe731c1274f, lines: 36, unread: 0}
  - {name: web.strace, kind: strace, sha256: "54e5731eac4df7cf3d305cdbc104e201d6c99dda35da783204427ed8b78aac65", lines: 741, unread: 0}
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
  setitimer: ok
  setsockopt: ok
  setuid: ok
  socket: ok
  socketpair: ok
  statfs: ok
  sysinfo: ok
  uname: ok
  unlink: ok
  wait4: ok
  write: ok
  writev: ok
sockets:
  AF_UNIX: ok
  AF_INET: ok
privileged_acts:
  - {capability: CAP_CHOWN, rule: change-owner, what: "root changed the owner of /var/lib/nginx/cache to 33", avoid: "give the files their owner in the image, or create them as that user", result: ok}
  - {capability: CAP_DAC_OVERRIDE, rule: override-mode, what: "root opened /var/log/nginx/error.log for writing; it is 33:4, mode 640", avoid: "run as the files' owner, or give the workload's user access in the image", result: ok}
  - {capability: CAP_NET_BIND_SERVICE, rule: low-port, what: "root bound 0.0.0.0:80, a port below 1024", avoid: "listen on a port above 1023 and map it", result: ok}
  - {capability: CAP_SETGID, rule: change-group, what: "root changed to gid 33", avoid: "start it with the group that it ends up in", result: ok}
  - {capability: CAP_SETGID, rule: set-groups, what: "root set its supplementary groups (setgroups)", avoid: "start it as the user that it ends up as", result: ok}
  - {capability: CAP_SETUID, rule: change-user, what: "root changed to uid 33", avoid: "start it as the user that it ends up as", result: ok}
egress:
  "192.0.2.20:9000/tcp": {addresses: ["192.0.2.20"], result: ok}
listeners:
  "0.0.0.0:80/tcp": ok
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
      /var/lib/nginx/cache: directory
      /var/lib/nginx/fastcgi: directory
      /var/lib/nginx/proxy: directory
      /var/lib/nginx/scgi: directory
      /var/lib/nginx/uwsgi: directory
    writers: [0]
    ownership: "0:0:755"
  /var/log/nginx:
    result: ok
    targets: [/var/log/nginx]
    entries: {/var/log/nginx/access.log: in-place, /var/log/nginx/error.log: in-place}
    leaves_files: true
    writers: [0]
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
  signals_received: {SIGTERM: ok, SIGCHLD: ok}
  processes_started: ok
  listened: ok
  clients: ok
  endings: [{program: /usr/sbin/nginx, from_start: true, exit: 0, stop_signal: SIGTERM}]
activity:
  - {programs: [/usr/sbin/nginx], user: 0, acts: {"starts /usr/sbin/nginx": ok, "listens 0.0.0.0:80/tcp": ok, "writes /run": ok, "writes /var/lib/nginx": ok, "writes /var/log/nginx": ok, "uses change-group": ok, "uses change-owner": ok, "uses change-user": ok, "uses low-port": ok, "uses override-mode": ok, "uses set-groups": ok}}
  - {programs: [/usr/sbin/nginx], user: 0, serving: true, acts: {"writes /run": ok, "uses change-user": ok, "uses set-groups": ok}}
  - {programs: [/usr/sbin/nginx], user: 33, serving: true, acts: {"reaches 192.0.2.20:9000/tcp": ok}}
builds:
  "example/web@1.0 example/nginx": ["54e5731eac4df7cf3d305cdbc104e201d6c99dda35da783204427ed8b78aac65"]
remarks:
  - {axis: capabilities, text: "No evidence shows file capabilities, and a program that carries one does not start once it is dropped. Add the output of `getcap -r /`, or the tar from `docker export`."}
directory_links:
  /var/run: /run
citations:
  files: [web.strace]
  activity: {"0 acts starts /usr/sbin/nginx": [1, "0:1 execve /usr/sbin/nginx"], "0 acts listens 0.0.0.0:80/tcp": [1, "0:193 listen 0.0.0.0:80/tcp"], "0 acts writes /run": [1, "0:217 openat /run/nginx.pid O_RDWR|O_CREAT|O_TRUNC"], "0 acts writes /var/lib/nginx": [1, "0:165 mkdir /var/lib/nginx/cache"], "0 acts writes /var/log/nginx": [1, "0:183 openat /var/log/nginx/error.log O_WRONLY|O_CREAT|O_APPEND"], "0 acts uses change-group": [1, "0:244 setgid gid 33"], "0 acts uses change-owner": [1, "0:167 chown /var/lib/nginx/cache"], "0 acts uses change-user": [1, "0:308 setuid uid 33"], "0 acts uses low-port": [1, "0:192 bind 0.0.0.0:80"], "0 acts uses override-mode": [1, "0:183 openat /var/log/nginx/error.log O_WRONLY|O_CREAT|O_APPEND"], "0 acts uses set-groups": [1, "0:300 setgroups"], "1 acts writes /run": [1, "0:735 unlink /run/nginx.pid"], "1 acts uses change-user": [1, "0:558 setuid uid 33"], "1 acts uses set-groups": [1, "0:553 setgroups"], "2 acts reaches 192.0.2.20:9000/tcp": [1, "0:629 connect 192.0.2.20:9000"]}
  calls: {accept4: [4, "0:511 accept4"], access: [1, "0:4 access"], arch_prctl: [1, "0:64 arch_prctl"], bind: [1, "0:192 bind"], brk: [9, "0:2 brk"], chown: [6, "0:167 chown"], clone: [4, "0:231 clone"], close: [62, "0:8 close"], connect: [5, "0:129 connect"], dup2: [1, "0:220 dup2"], epoll_create: [5, "0:161 epoll_create"], epoll_ctl: [23, "0:337 epoll_ctl"], epoll_wait: [21, "0:370 epoll_wait"], eventfd2: [4, "0:334 eventfd2"], execve: [1, "0:1 execve"], exit_group: [5, "0:689 exit_group"], fcntl: [14, "0:184 fcntl"], futex: [19, "0:84 futex"], geteuid: [5, "0:127 geteuid"], getpid: [5, "0:82 getpid"], getppid: [1, "0:83 getppid"], getrandom: [1, "0:78 getrandom"], getsockopt: [1, "0:631 getsockopt"], gettid: [22, "0:195 gettid"], ioctl: [14, "0:191 ioctl"], listen: [2, "0:193 listen"], lseek: [6, "0:146 lseek"], mkdir: [6, "0:165 mkdir"], mmap: [33, "0:3 mmap"], mprotect: [8, "0:68 mprotect"], munmap: [1, "0:77 munmap"], newfstatat: [39, "0:6 newfstatat"], openat: [28, "0:5 openat"], prctl: [4, "0:315 prctl"], pread64: [3, "0:53 pread64"], prlimit64: [3, "0:76 prlimit64"], pwrite64: [1, "0:218 pwrite64"], read: [28, "0:10 read"], recvfrom: [4, "0:544 recvfrom"], recvmsg: [18, "0:426 recvmsg"], rseq: [1, "0:67 rseq"], rt_sigaction: [12, "0:205 rt_sigaction"], rt_sigprocmask: [5, "0:221 rt_sigprocmask"], rt_sigreturn: [2, "0:644 rt_sigreturn"], rt_sigsuspend: [2, "0:499 rt_sigsuspend"], sendfile: [1, "0:609 sendfile"], sendmsg: [10, "0:286 sendmsg"], set_robust_list: [5, "0:66 set_robust_list"], set_tid_address: [1, "0:65 set_tid_address"], setgid: [4, "0:244 setgid"], setgroups: [4, "0:300 setgroups"], setitimer: [1, "0:659 setitimer"], setsockopt: [1, "0:190 setsockopt"], setuid: [4, "0:308 setuid"], socket: [6, "0:128 socket"], socketpair: [8, "0:224 socketpair"], statfs: [1, "0:188 statfs"], sysinfo: [1, "0:115 sysinfo"], uname: [2, "0:117 uname"], unlink: [1, "0:735 unlink"], wait4: [5, "0:713 wait4"], write: [25, "0:196 write"], writev: [4, "0:550 writev"]}
  egress: {"192.0.2.20:9000/tcp result": [1, "0:629 connect 192.0.2.20:9000"]}
  life: {"programs /usr/sbin/nginx": [1, "0:1 execve"], "code_files /usr/lib/x86_64-linux-gnu/libc.so.6": [1, "0:58 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libcrypt.so.1.1.0": [1, "0:13 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libcrypto.so.3": [1, "0:38 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libpcre2-8.so.0.11.2": [1, "0:22 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libssl.so.3": [1, "0:30 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libz.so.1.2.13": [1, "0:47 mmap"], "code_files /usr/sbin/nginx": [1, "0:1 execve"], "signals_handled SIGHUP": [1, "0:205 rt_sigaction SIGHUP"], "signals_handled SIGINT": [1, "0:212 rt_sigaction SIGINT"], "signals_handled SIGQUIT": [1, "0:209 rt_sigaction SIGQUIT"], "signals_handled SIGUSR1": [1, "0:206 rt_sigaction SIGUSR1"], "signals_handled SIGUSR2": [1, "0:210 rt_sigaction SIGUSR2"], "signals_handled SIGALRM": [1, "0:211 rt_sigaction SIGALRM"], "signals_handled SIGTERM": [1, "0:208 rt_sigaction SIGTERM"], "signals_handled SIGCHLD": [1, "0:214 rt_sigaction SIGCHLD"], "signals_handled SIGWINCH": [1, "0:207 rt_sigaction SIGWINCH"], "signals_handled SIGIO": [1, "0:213 rt_sigaction SIGIO"], "signals_received SIGTERM": [1, "0:641 - SIGTERM"], "signals_received SIGCHLD": [1, "0:704 - SIGCHLD"], processes_started: [4, "0:231 clone"], listened: [2, "0:193 listen"], clients: [3, "0:511 accept4"], "endings 0 place": [1, "0:740 exit_group"]}
  listeners: {"0.0.0.0:80/tcp": [2, "0:193 listen 0.0.0.0:80"]}
  privileged_acts: {"0 result": [6, "0:167 chown /var/lib/nginx/cache", "0:170 chown /var/lib/nginx/body", "0:173 chown /var/lib/nginx/proxy", "0:176 chown /var/lib/nginx/fastcgi", "0:179 chown /var/lib/nginx/uwsgi", "0:182 chown /var/lib/nginx/scgi"], "1 result": [2, "0:183 openat /var/log/nginx/error.log", "0:185 openat /var/log/nginx/access.log"], "2 result": [1, "0:192 bind 0.0.0.0:80"], "3 result": [4, "0:244 setgid gid 33"], "4 result": [4, "0:300 setgroups"], "5 result": [4, "0:308 setuid uid 33"]}
  sockets: {AF_UNIX: [4, "0:128 socket"], AF_INET: [2, "0:189 socket"]}
  writes: {"/run result": [2, "0:217 openat /run/nginx.pid"], "/var/lib/nginx result": [12, "0:165 mkdir /var/lib/nginx/cache", "0:168 mkdir /var/lib/nginx/body", "0:171 mkdir /var/lib/nginx/proxy", "0:174 mkdir /var/lib/nginx/fastcgi", "0:177 mkdir /var/lib/nginx/uwsgi", "0:180 mkdir /var/lib/nginx/scgi"], "/var/log/nginx result": [2, "0:183 openat /var/log/nginx/error.log", "0:185 openat /var/log/nginx/access.log"]}
checksum: "05695eda9950fff6482aec01005db4f6e5e270531250da6c3dc8655fc93c4a8f"
