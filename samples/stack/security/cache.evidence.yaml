# What a workload's recordings show, written by `sandbox-harden distill`. Do not edit.
sandbox_harden_evidence: 1
read_as:
  versions: [2]
  users: [999]
sources:
  - {name: cache.files.txt, kind: listing, sha256: "790786193cf5ad4454501f74bf7e4b32243adcbf1a2ad83c5a46d76945766ef7", lines: 29, unread: 0}
  - {name: cache.strace, kind: strace, sha256: "8cded8cfcf2f1555f81312d95a5c13896618f25207e13a89d662edbd25eddeb4", lines: 687, unread: 0}
architecture: x86_64
settled: [seccomp, capabilities, egress, filesystem]
calls:
  accept4: ok
  access: failed
  arch_prctl: ok
  bind: ok
  brk: ok
  chdir: ok
  clone3: ok
  close: ok
  epoll_create: ok
  epoll_ctl: ok
  epoll_wait: ok
  execve: ok
  exit_group: ok
  fcntl: ok
  fdatasync: ok
  fsync: ok
  futex: ok
  getpeername: ok
  getpid: ok
  getrandom: ok
  ioctl: failed
  listen: ok
  lseek: ok
  madvise: ok
  mkdir: ok
  mmap: ok
  mprotect: ok
  munmap: ok
  newfstatat: ok
  open: ok
  openat: ok
  pipe2: ok
  prctl: ok
  pread64: ok
  prlimit64: ok
  read: ok
  readlink: failed
  rename: ok
  rseq: ok
  rt_sigaction: ok
  rt_sigprocmask: ok
  rt_sigreturn: ok
  sched_getaffinity: ok
  set_robust_list: ok
  set_tid_address: ok
  setitimer: ok
  setsockopt: ok
  socket: ok
  sysinfo: ok
  umask: ok
  unlink: ok
  write: ok
sockets:
  AF_INET: ok
ambient_acts:
  - {capability: CAP_DAC_OVERRIDE, rule: override-mode, what: "uid 999 created or opened /var/spool/cron/crontabs/root; its owner and mode are unknown", avoid: "run as the files' owner, or give the workload's user access in the image", doubt: "a listing that holds this path, as its volume is before the run: `tar --numeric-owner -cf - /VOLUME | tar --numeric-owner -tv > volume.txt`", result: ok}
  - {capability: CAP_DAC_OVERRIDE, rule: override-read, what: "uid 999 looked into /var/spool/cron/crontabs; its owner and mode are unknown", avoid: "run as the files' owner, or give the workload's user access in the image", doubt: "a listing that holds this path, as its volume is before the run: `tar --numeric-owner -cf - /VOLUME | tar --numeric-owner -tv > volume.txt`", result: ok}
listeners:
  "127.0.0.1:6379/tcp": ok
writes:
  /run/redis:
    result: ok
    targets: [/run/redis]
    entries: {/run/redis/redis.pid: in-place}
    optional: pid-files
    writers: [999]
    ownership: "999:999:755"
  /var/lib/redis:
    result: ok
    targets: [/var/lib/redis]
    entries:
      /var/lib/redis/appendonlydir: directory
      /var/lib/redis/dump.rdb: other
      /var/lib/redis/temp-8.rdb: other
      /var/lib/redis/temp-rewriteaof-8.aof: other
    leaves_files: true
    writers: [999]
    ownership: "999:999:755"
  /var/log/redis:
    result: ok
    targets: [/var/log/redis]
    entries: {/var/log/redis/redis.log: in-place}
    leaves_files: true
    writers: [999]
    ownership: "999:999:755"
  /var/spool/cron/crontabs:
    result: ok
    targets: [/var/spool/cron/crontabs]
    entries: {/var/spool/cron/crontabs/root: in-place}
    leaves_files: true
    writers: [999]
life:
  programs: {/usr/bin/redis-server: ok}
  code_files:
    /usr/bin/redis-server: ok
    /usr/lib/x86_64-linux-gnu/libatomic.so.1.2.0: ok
    /usr/lib/x86_64-linux-gnu/libc.so.6: ok
    /usr/lib/x86_64-linux-gnu/libcap.so.2.66: ok
    /usr/lib/x86_64-linux-gnu/libcrypto.so.3: ok
    /usr/lib/x86_64-linux-gnu/libgcc_s.so.1: ok
    /usr/lib/x86_64-linux-gnu/libgcrypt.so.20.4.1: ok
    /usr/lib/x86_64-linux-gnu/libgpg-error.so.0.33.1: ok
    /usr/lib/x86_64-linux-gnu/libjemalloc.so.2: ok
    /usr/lib/x86_64-linux-gnu/liblz4.so.1.9.4: ok
    /usr/lib/x86_64-linux-gnu/liblzf.so.1.5: ok
    /usr/lib/x86_64-linux-gnu/liblzma.so.5.4.1: ok
    /usr/lib/x86_64-linux-gnu/libm.so.6: ok
    /usr/lib/x86_64-linux-gnu/libssl.so.3: ok
    /usr/lib/x86_64-linux-gnu/libstdc++.so.6.0.30: ok
    /usr/lib/x86_64-linux-gnu/libsystemd.so.0.35.0: ok
    /usr/lib/x86_64-linux-gnu/libzstd.so.1.5.4: ok
  signals_handled:
    SIGINT: ok
    SIGILL: ok
    SIGABRT: ok
    SIGBUS: ok
    SIGFPE: ok
    SIGSEGV: ok
    SIGTERM: ok
    SIGRT_1: ok
  signals_received: {SIGTERM: ok}
  threads_started: ok
  listened: ok
  clients: ok
  endings: [{program: /usr/bin/redis-server, from_start: true, exit: 0, stop_signal: SIGTERM}]
activity:
  - {programs: [/usr/bin/redis-server], user: 999, acts: {"starts /usr/bin/redis-server": ok, "listens 127.0.0.1:6379/tcp": ok, "writes /run/redis": ok, "writes /var/lib/redis": ok, "writes /var/log/redis": ok, "uses override-mode": ok, "calls clone3": ok}}
  - {programs: [/usr/bin/redis-server], user: 999, serving: true, acts: {"writes /run/redis": ok, "writes /var/lib/redis": ok, "writes /var/log/redis": ok, "writes /var/spool/cron/crontabs": ok, "changes /var/spool/cron/crontabs/root": ok, "uses override-mode": ok, "uses override-read": ok, "calls clone3": ok}}
builds:
  "example/cache@1.0 example/redis": ["8cded8cfcf2f1555f81312d95a5c13896618f25207e13a89d662edbd25eddeb4"]
remarks:
  - {axis: capabilities, text: "No evidence shows file capabilities, and a program that carries one does not start once it is dropped. Add the output of `getcap -r /`, or the tar from `docker export`."}
directory_links:
  /var/run: /run
citations:
  files: [cache.strace]
  activity: {"0 acts starts /usr/bin/redis-server": [1, "0:1 execve /usr/bin/redis-server"], "0 acts listens 127.0.0.1:6379/tcp": [1, "0:314 listen 127.0.0.1:6379/tcp"], "0 acts writes /run/redis": [1, "0:323 openat /run/redis/redis.pid O_WRONLY|O_CREAT|O_TRUNC"], "0 acts writes /var/lib/redis": [1, "0:445 mkdir /var/lib/redis/appendonlydir"], "0 acts writes /var/log/redis": [1, "0:264 openat /var/log/redis/redis.log O_WRONLY|O_CREAT|O_APPEND"], "0 acts uses override-mode": [1, "0:264 openat /var/log/redis O_WRONLY|O_CREAT|O_APPEND"], "0 acts calls clone3": [1, "0:370 clone3"], "1 acts writes /run/redis": [1, "0:659 unlink /run/redis/redis.pid"], "1 acts writes /var/lib/redis": [1, "0:635 openat /var/lib/redis/temp-8.rdb O_WRONLY|O_CREAT|O_TRUNC"], "1 acts writes /var/log/redis": [1, "0:598 openat /var/log/redis/redis.log O_WRONLY|O_CREAT|O_APPEND"], "1 acts writes /var/spool/cron/crontabs": [1, "0:491 openat /var/spool/cron/crontabs/root O_WRONLY|O_CREAT|O_TRUNC"], "1 acts changes /var/spool/cron/crontabs/root": [1, "0:491 openat /var/spool/cron/crontabs/root O_WRONLY|O_CREAT|O_TRUNC"], "1 acts uses override-mode": [1, "0:491 openat /var/spool/cron/crontabs/root O_WRONLY|O_CREAT|O_TRUNC"], "1 acts uses override-read": [1, "0:491 openat /var/spool/cron/crontabs O_WRONLY|O_CREAT|O_TRUNC"], "1 acts calls clone3": [1, "0:540 clone3"]}
  ambient_acts: {"0 result": [1, "0:491 openat /var/spool/cron/crontabs/root"], "1 result": [1, "0:491 openat /var/spool/cron/crontabs"]}
  calls: {accept4: [8, "0:490 accept4"], access: [1, "0:4 access"], arch_prctl: [1, "0:151 arch_prctl"], bind: [1, "0:313 bind"], brk: [2, "0:2 brk"], chdir: [1, "0:263 chdir"], clone3: [5, "0:370 clone3"], close: [61, "0:8 close"], epoll_create: [1, "0:308 epoll_create"], epoll_ctl: [10, "0:319 epoll_ctl"], epoll_wait: [12, "0:485 epoll_wait"], execve: [1, "0:1 execve"], exit_group: [1, "0:676 exit_group"], fcntl: [6, "0:309 fcntl"], fdatasync: [5, "0:464 fdatasync"], fsync: [2, "0:451 fsync"], futex: [37, "0:211 futex"], getpeername: [4, "0:499 getpeername"], getpid: [44, "0:213 getpid"], getrandom: [2, "0:256 getrandom"], ioctl: [1, "0:220 ioctl"], listen: [1, "0:314 listen"], lseek: [17, "0:265 lseek"], madvise: [2, "0:178 madvise"], mkdir: [1, "0:445 mkdir"], mmap: [92, "0:3 mmap"], mprotect: [23, "0:155 mprotect"], munmap: [3, "0:175 munmap"], newfstatat: [51, "0:6 newfstatat"], open: [2, "0:180 open"], openat: [59, "0:5 openat"], pipe2: [1, "0:223 pipe2"], prctl: [11, "0:194 prctl"], pread64: [2, "0:72 pread64"], prlimit64: [2, "0:174 prlimit64"], read: [40, "0:10 read"], readlink: [1, "0:176 readlink"], rename: [3, "0:453 rename"], rseq: [6, "0:154 rseq"], rt_sigaction: [11, "0:289 rt_sigaction"], rt_sigprocmask: [23, "0:366 rt_sigprocmask"], rt_sigreturn: [1, "0:607 rt_sigreturn"], sched_getaffinity: [1, "0:193 sched_getaffinity"], set_robust_list: [6, "0:153 set_robust_list"], set_tid_address: [1, "0:152 set_tid_address"], setitimer: [1, "0:321 setitimer"], setsockopt: [21, "0:312 setsockopt"], socket: [1, "0:311 socket"], sysinfo: [1, "0:299 sysinfo"], umask: [2, "0:216 umask"], unlink: [1, "0:659 unlink"], write: [32, "0:272 write"]}
  life: {"programs /usr/bin/redis-server": [1, "0:1 execve"], "code_files /usr/bin/redis-server": [1, "0:1 execve"], "code_files /usr/lib/x86_64-linux-gnu/libatomic.so.1.2.0": [1, "0:13 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libc.so.6": [1, "0:76 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libcap.so.2.66": [1, "0:103 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libcrypto.so.3": [1, "0:65 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libgcc_s.so.1": [1, "0:94 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libgcrypt.so.20.4.1": [1, "0:111 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libgpg-error.so.0.33.1": [1, "0:144 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libjemalloc.so.2": [1, "0:30 mmap"], "code_files /usr/lib/x86_64-linux-gnu/liblz4.so.1.9.4": [1, "0:136 mmap"], "code_files /usr/lib/x86_64-linux-gnu/liblzf.so.1.5": [1, "0:22 mmap"], "code_files /usr/lib/x86_64-linux-gnu/liblzma.so.5.4.1": [1, "0:120 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libm.so.6": [1, "0:39 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libssl.so.3": [1, "0:57 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libstdc++.so.6.0.30": [1, "0:85 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libsystemd.so.0.35.0": [1, "0:47 mmap"], "code_files /usr/lib/x86_64-linux-gnu/libzstd.so.1.5.4": [1, "0:128 mmap"], "signals_handled SIGINT": [1, "0:292 rt_sigaction SIGINT"], "signals_handled SIGILL": [1, "0:296 rt_sigaction SIGILL"], "signals_handled SIGABRT": [1, "0:297 rt_sigaction SIGABRT"], "signals_handled SIGBUS": [1, "0:294 rt_sigaction SIGBUS"], "signals_handled SIGFPE": [1, "0:295 rt_sigaction SIGFPE"], "signals_handled SIGSEGV": [1, "0:293 rt_sigaction SIGSEGV"], "signals_handled SIGTERM": [1, "0:291 rt_sigaction SIGTERM"], "signals_handled SIGRT_1": [1, "0:365 rt_sigaction SIGRT_1"], "signals_received SIGTERM": [1, "0:597 - SIGTERM"], threads_started: [5, "0:370 clone3"], listened: [1, "0:314 listen"], clients: [4, "0:490 accept4"], "endings 0 place": [1, "0:676 exit_group"]}
  listeners: {"127.0.0.1:6379/tcp": [1, "0:314 listen 127.0.0.1:6379"]}
  sockets: {AF_INET: [1, "0:311 socket"]}
  writes: {"/run/redis result": [2, "0:323 openat /run/redis/redis.pid"], "/var/lib/redis result": [11, "0:445 mkdir /var/lib/redis/appendonlydir", "0:447 openat /var/lib/redis/temp-rewriteaof-8.aof", "0:635 openat /var/lib/redis/temp-8.rdb", "0:641 rename /var/lib/redis/dump.rdb", "0:453 rename /var/lib/redis/appendonlydir/appendonly.aof.1.base.rdb", "0:461 openat /var/lib/redis/appendonlydir/appendonly.aof.1.incr.aof", "0:462 openat /var/lib/redis/appendonlydir/temp-appendonly.aof.manifest", "0:465 rename /var/lib/redis/appendonlydir/appendonly.aof.manifest"], "/var/log/redis result": [18, "0:264 openat /var/log/redis/redis.log"], "/var/spool/cron/crontabs result": [1, "0:491 openat /var/spool/cron/crontabs/root"]}
checksum: "a3cb8b232c8e318a7b25ba107a6397f9d816839f31899f3e2937bf6a8b04c969"
