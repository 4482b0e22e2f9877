# What a workload's recordings show, written by `sandbox-harden distill`. Do not edit.
sandbox_harden_evidence: 1
read_as:
  versions: [2]
  users: [0]
sources:
  - {name: balancer.files.txt, kind: listing, sha256: "2e1206a2d714b27c1a87492b1707c7663b90ff0e2f684d189099867d9582286b", lines: 28, unread: 0}
  - {name: balancer.strace, kind: strace, sha256: "1b95094beefa07a30716f87edc20e060782a48565512308c22ceddf27f454f3e", lines: 1298, unread: 0}
architecture: x86_64
settled: [seccomp, capabilities, egress, filesystem]
calls:
  accept4: ok
  access: failed
  arch_prctl: ok
  bind: ok
  brk: ok
  chdir: ok
  chmod: ok
  chroot: ok
  clock_gettime: ok
  clone: ok
  clone3: ok
  close: ok
  connect: ok
  epoll_create: ok
  epoll_ctl: ok
  epoll_wait: ok
  execve: ok
  exit: ok
  exit_group: ok
  fcntl: ok
  futex: ok
  getcwd: ok
  getgroups: ok
  getpid: ok
  getppid: ok
  getrandom: ok
  getsockname: ok
  getsockopt: ok
  ioctl: failed
  kill: ok
  link: failed
  listen: ok
  lseek: ok
  madvise: ok
  mmap: ok
  mprotect: ok
  munmap: ok
  newfstatat: ok
  openat: ok
  pipe2: ok
  prctl: ok
  pread64: ok
  prlimit64: ok
  read: ok
  recvfrom: ok
  rename: ok
  rseq: ok
  rt_sigaction: ok
  rt_sigprocmask: ok
  rt_sigreturn: ok
  sched_getaffinity: ok
  sendto: ok
  set_robust_list: ok
  set_tid_address: ok
  setgid: ok
  setsockopt: ok
  setuid: ok
  shutdown: ok
  socket: ok
  socketpair: ok
  sysinfo: ok
  timer_create: ok
  timer_delete: ok
  timer_settime: ok
  uname: ok
  unlink: failed
  wait4: ok
  write: ok
  writev: ok
sockets:
  AF_UNIX: ok
  AF_INET: ok
  AF_INET6: ok
privileged_acts:
  - {capability: CAP_KILL, rule: signal-other-user, what: "root signalled another user's process, of uid 33", avoid: "run all its processes as one user", result: ok}
  - {capability: CAP_NET_BIND_SERVICE, rule: low-port, what: "it bound 0.0.0.0:80, a port below 1024", avoid: "listen on a port above 1023 and map it", result: ok}
  - {capability: CAP_SETGID, rule: change-group, what: "root changed to gid 33", avoid: "start it with the group that it ends up in", result: ok}
  - {capability: CAP_SETUID, rule: change-user, what: "root changed to uid 33", avoid: "start it as the user that it ends up as", result: ok}
  - {capability: CAP_SYS_CHROOT, rule: change-root, what: "it changed its root directory (chroot)", avoid: "turn the program's own chroot off; the sandbox confines it", result: ok}
egress:
  "192.0.2.20:9000/tcp": {addresses: ["192.0.2.20"], result: ok}
listeners:
  "0.0.0.0:80/tcp": ok
writes:
  /run/haproxy:
    result: ok
    targets: [/run/haproxy]
    entries:
      /run/haproxy/admin.sock: other
      /run/haproxy/admin.sock.8.tmp: other
      /run/haproxy/pid: in-place
    leaves_files: true
    writers: [0]
    ownership: "0:0:755"
life:
  programs: {/usr/sbin/haproxy: ok}
  code_files:
    /usr/lib/x86_64-linux-gnu/libc.so.6: ok
    /usr/lib/x86_64-linux-gnu/libcap.so.2.66: ok
    /usr/lib/x86_64-linux-gnu/libcrypt.so.1.1.0: ok
    /usr/lib/x86_64-linux-gnu/libcrypto.so.3: ok
    /usr/lib/x86_64-linux-gnu/libgcc_s.so.1: ok
    /usr/lib/x86_64-linux-gnu/libgcrypt.so.20.4.1: ok
    /usr/lib/x86_64-linux-gnu/libgpg-error.so.0.33.1: ok
    /usr/lib/x86_64-linux-gnu/liblua5.3.so.0.0.0: ok
    /usr/lib/x86_64-linux-gnu/liblz4.so.1.9.4: ok
    /usr/lib/x86_64-linux-gnu/liblzma.so.5.4.1: ok
    /usr/lib/x86_64-linux-gnu/libm.so.6: ok
    /usr/lib/x86_64-linux-gnu/libopentracing-c-wrapper.so.0.1.1: ok
    /usr/lib/x86_64-linux-gnu/libopentracing.so.1.6.0: ok
    /usr/lib/x86_64-linux-gnu/libpcre2-8.so.0.11.2: ok
    /usr/lib/x86_64-linux-gnu/libssl.so.3: ok
    /usr/lib/x86_64-linux-gnu/libstdc++.so.6.0.30: ok
    /usr/lib/x86_64-linux-gnu/libsystemd.so.0.35.0: ok
    /usr/lib/x86_64-linux-gnu/libzstd.so.1.5.4: ok
    /usr/sbin/haproxy: ok
  signals_handled:
    SIGHUP: ok
    SIGINT: ok
    SIGQUIT: ok
    SIGUSR2: ok
    SIGALRM: ok
    SIGTERM: ok
    SIGCHLD: ok
    SIGTTIN: ok
    SIGTTOU: ok
    SIGURG: ok
    SIGRT_1: ok
  signals_received: {SIGCHLD: ok}
  threads_started: ok
  processes_started: ok
  listened: ok
  clients: ok
  socket_files: [/run/haproxy/admin.sock.8.tmp]
  endings: [{program: /usr/sbin/haproxy, from_start: true, exit: 0, stop_signal: SIGUSR1}]
  checked_directories: {/run/haproxy: {result: ok, ownership: "0:0:755"}}
activity:
  - {programs: [/usr/sbin/haproxy], user: 0, acts: {"starts /usr/sbin/haproxy": ok, "listens 0.0.0.0:80/tcp": ok, "writes /run/haproxy": ok, "uses change-group": ok, "uses change-root": ok, "uses change-user": ok, "uses low-port": ok, "calls chroot": ok, "calls clone3": ok}}
  - {programs: [/usr/sbin/haproxy], user: 0, serving: true, acts: {"uses signal-other-user": ok}}
  - {programs: [/usr/sbin/haproxy], user: 33, acts: {"calls clone3": ok}}
  - {programs: [/usr/sbin/haproxy], user: 33, serving: true, acts: {"reaches 192.0.2.20:9000/tcp": ok}}
builds:
  "example/balancer@1.0 example/haproxy": ["1b95094beefa07a30716f87edc20e060782a48565512308c22ceddf27f454f3e"]
remarks:
  - {text: "The workload is taken to start as root: a trace does not show its user, and neither the request nor the baseline gives a uid. Its capabilities, its use of setuid programs and the owners of its writable paths rest on that. For another user, or one that the baseline only names, state `runtime: {user: UID}`."}
  - {axis: capabilities, text: "No evidence shows file capabilities, and a program that carries one does not start once it is dropped. Add the output of `getcap -r /`, or the tar from `docker export`."}
directory_links:
  /var/run: /run
citations:
  files: [balancer.strace]
  activity: {"0 acts starts /usr/sbin/haproxy": [1, "0:1 execve /usr/sbin/haproxy"], "0 acts listens 0.0.0.0:80/tcp": [1, "0:378 listen 0.0.0.0:80/tcp"], "0 acts writes /run/haproxy": [1, "0:386 bind /run/haproxy/admin.sock.8.tmp"], "0 acts uses change-group": [1, "0:427 setgid gid 33"], "0 acts uses change-root": [1, "0:416 chroot"], "0 acts uses change-user": [1, "0:431 setuid uid 33"], "0 acts uses low-port": [1, "0:370 bind 0.0.0.0:80"], "0 acts calls chroot": [1, "0:416 chroot"], "0 acts calls clone3": [1, "0:208 clone3"], "1 acts uses signal-other-user": [1, "0:1121 kill pid 10"], "2 acts calls clone3": [1, "0:449 clone3"], "3 acts reaches 192.0.2.20:9000/tcp": [1, "0:892 connect 192.0.2.20:9000"]}
  calls: {accept4: [9, "0:830 accept4"], access: [2, "0:4 access"], arch_prctl: [2, "0:166 arch_prctl"], bind: [2, "0:370 bind"], brk: [31, "0:2 brk"], chdir: [2, "0:307 chdir"], chmod: [1, "0:387 chmod"], chroot: [1, "0:416 chroot"], clock_gettime: [37, "0:459 clock_gettime"], clone: [1, "0:399 clone"], clone3: [3, "0:208 clone3"], close: [84, "0:8 close"], connect: [8, "0:276 connect"], epoll_create: [5, "0:345 epoll_create"], epoll_ctl: [21, "0:548 epoll_ctl"], epoll_wait: [17, "0:577 epoll_wait"], execve: [2, "0:1 execve"], exit: [3, "0:224 exit"], exit_group: [2, "0:1281 exit_group"], fcntl: [11, "0:367 fcntl"], futex: [54, "0:214 futex"], getcwd: [1, "0:272 getcwd"], getgroups: [1, "0:423 getgroups"], getpid: [53, "0:265 getpid"], getppid: [2, "0:337 getppid"], getrandom: [4, "0:193 getrandom"], getsockname: [1, "0:310 getsockname"], getsockopt: [11, "0:229 getsockopt"], ioctl: [1, "0:866 ioctl"], kill: [1, "0:1121 kill"], link: [1, "0:383 link"], listen: [2, "0:378 listen"], lseek: [2, "0:291 lseek"], madvise: [3, "0:223 madvise"], mmap: [179, "0:3 mmap"], mprotect: [50, "0:170 mprotect"], munmap: [8, "0:192 munmap"], newfstatat: [56, "0:6 newfstatat"], openat: [54, "0:5 openat"], pipe2: [3, "0:468 pipe2"], prctl: [14, "0:196 prctl"], pread64: [4, "0:71 pread64"], prlimit64: [11, "0:191 prlimit64"], read: [62, "0:10 read"], recvfrom: [10, "0:844 recvfrom"], rename: [1, "0:388 rename"], rseq: [5, "0:169 rseq"], rt_sigaction: [98, "0:203 rt_sigaction"], rt_sigprocmask: [29, "0:204 rt_sigprocmask"], rt_sigreturn: [3, "0:1112 rt_sigreturn"], sched_getaffinity: [2, "0:227 sched_getaffinity"], sendto: [7, "0:846 sendto"], set_robust_list: [6, "0:168 set_robust_list"], set_tid_address: [2, "0:167 set_tid_address"], setgid: [1, "0:427 setgid"], setsockopt: [16, "0:368 setsockopt"], setuid: [1, "0:431 setuid"], shutdown: [4, "0:852 shutdown"], socket: [14, "0:228 socket"], socketpair: [1, "0:309 socketpair"], sysinfo: [2, "0:347 sysinfo"], timer_create: [3, "0:471 timer_create"], timer_delete: [2, "0:1197 timer_delete"], timer_settime: [3, "0:475 timer_settime"], uname: [2, "0:266 uname"], unlink: [4, "0:381 unlink"], wait4: [3, "0:1095 wait4"], write: [19, "0:398 write"], writev: [8, "0:879 writev"]}
  egress: {"192.0.2.20:9000/tcp result": [3, "0:892 connect 192.0.2.20:9000"]}
  life: {"programs /usr/sbin/haproxy": [2, "0:1 execve"], "code_files /usr/lib/x86_64-linux-gnu/libc.so.6": [2, "0:75 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libcap.so.2.66": [2, "0:92 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libcrypt.so.1.1.0": [2, "0:13 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libcrypto.so.3": [2, "0:30 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libgcc_s.so.1": [2, "0:152 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libgcrypt.so.20.4.1": [2, "0:101 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libgpg-error.so.0.33.1": [2, "0:160 mmap"], "code_files /usr/lib/x86_64-linux-gnu/liblua5.3.so.0.0.0": [2, "0:39 mmap"], "code_files /usr/lib/x86_64-linux-gnu/liblz4.so.1.9.4": [2, "0:126 mmap"], "code_files /usr/lib/x86_64-linux-gnu/liblzma.so.5.4.1": [2, "0:110 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libm.so.6": [2, "0:84 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libopentracing-c-wrapper.so.0.1.1": [2, "0:65 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libopentracing.so.1.6.0": [2, "0:134 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libpcre2-8.so.0.11.2": [2, "0:57 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libssl.so.3": [2, "0:22 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libstdc++.so.6.0.30": [2, "0:142 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libsystemd.so.0.35.0": [2, "0:47 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libzstd.so.1.5.4": [2, "0:118 mmap"], "code_files /usr/sbin/haproxy": [2, "0:1 execve"], "signals_handled SIGHUP": [3, "0:362 rt_sigaction SIGHUP"], "signals_handled SIGINT": [1, "0:1090 rt_sigaction SIGINT"], "signals_handled SIGQUIT": [2, "0:360 rt_sigaction SIGQUIT"], "signals_handled SIGUSR2": [1, "0:1092 rt_sigaction SIGUSR2"], "signals_handled SIGALRM": [2, "0:343 rt_sigaction SIGALRM"], "signals_handled SIGTERM": [1, "0:1086 rt_sigaction SIGTERM"], "signals_handled SIGCHLD": [2, "0:1093 rt_sigaction SIGCHLD"], "signals_handled SIGTTIN": [3, "0:393 rt_sigaction SIGTTIN"], "signals_handled SIGTTOU": [3, "0:392 rt_sigaction SIGTTOU"], "signals_handled SIGURG": [2, "0:342 rt_sigaction SIGURG"], "signals_handled SIGRT_1": [2, "0:203 rt_sigaction SIGRT_1"], "signals_received SIGCHLD": [1, "0:1284 - SIGCHLD"], threads_started: [3, "0:208 clone3"], processes_started: [1, "0:399 clone"], listened: [2, "0:378 listen"], clients: [4, "0:830 accept4"], "endings 0 place": [1, "0:1297 exit_group"], "checked_directories /run/haproxy result": [4, "0:381 unlink /run/haproxy"]}
  listeners: {"0.0.0.0:80/tcp": [1, "0:378 listen 0.0.0.0:80"]}
  privileged_acts: {"0 result": [1, "0:1121 kill pid 10"], "1 result": [1, "0:370 bind 0.0.0.0:80"], "2 result": [1, "0:427 setgid gid 33"], "3 result": [1, "0:431 setuid uid 33"], "4 result": [1, "0:416 chroot"]}
  sockets: {AF_UNIX: [5, "0:275 socket"], AF_INET: [7, "0:228 socket"], AF_INET6: [2, "0:231 socket"]}
  writes: {"/run/haproxy result": [5, "0:386 bind /run/haproxy/admin.sock.8.tmp", "0:388 rename /run/haproxy/admin.sock", "0:395 openat /run/haproxy/pid"]}
checksum: "60ba17b804d659c258fdb28b07284d4eb3983b7e087443d50af9864a97789a28"
