"""A child takes away its own rights, for good: limits, Landlock for files, and seccomp for the rest. Linux only."""

import ctypes
import errno
import os
import resource
import signal
import socket
import sys
import zoneinfo
from pathlib import Path

import pyseccomp as seccomp
from py_landlock import AccessFs, Landlock

import hive_sdk
from evaluators.sandbox import limits

_SYSTEM = (
    "/usr/lib /usr/lib64 /usr/local/lib /usr/share /lib /lib64 /etc/ld.so.cache /etc/localtime /etc/mime.types "
    "/dev/urandom /dev/zero /proc/cpuinfo /proc/meminfo /proc/self/maps /sys/devices/system/cpu /sys/fs/cgroup"
)
_NETWORK = (
    "/etc/resolv.conf /etc/hosts /etc/host.conf /etc/nsswitch.conf /etc/gai.conf /etc/services /etc/ssl/certs "
    "/etc/ssl/openssl.cnf /etc/pki/tls/certs /etc/pki/ca-trust"
)
_REFUSED = (
    "fork vfork execve execveat ptrace process_vm_readv process_vm_writev tkill rt_sigqueueinfo rt_tgsigqueueinfo "
    "pidfd_open pidfd_send_signal pidfd_getfd setrlimit setpriority sched_setscheduler sched_setattr ioprio_set "
    "truncate mount umount2 unshare setns chroot io_uring_setup bpf perf_event_open userfaultfd keyctl add_key "
    "request_key shmget shmat msgget semget mq_open memfd_create inotify_init inotify_init1"
)
# Landlock does not govern these. Refusing them would break shutil.copy, so they succeed and do nothing.
_IGNORED = (
    "chmod fchmod fchmodat fchmodat2 chown fchown lchown fchownat utime utimes utimensat futimesat setxattr "
    "lsetxattr fsetxattr removexattr lremovexattr fremovexattr"
)
_PR_SET_PDEATHSIG, _CLONE_THREAD, _CAPABILITY_VERSION = 1, 0x10000, 0x20080522

_libc = ctypes.CDLL(None, use_errno=True)


def confine(scratch: Path, *, network: bool, parent_id: int) -> None:
    os.setsid()
    _limit_resources()
    _limit_files(scratch, network)
    # Root would otherwise keep the powers that go round file permissions and limits.
    _check(_libc.capset((ctypes.c_uint32 * 2)(_CAPABILITY_VERSION, 0), (ctypes.c_uint32 * 6)()))
    _check(_libc.prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL)))
    if os.getppid() != parent_id:
        os._exit(1)
    _limit_calls(network)


def _check(result: int) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def _limit_resources() -> None:
    present = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    for kind, most in (
        (resource.RLIMIT_AS, present + limits.MEMORY_BYTES),
        (resource.RLIMIT_FSIZE, limits.SCRATCH_BYTES),
        (resource.RLIMIT_NOFILE, limits.OPEN_FILES),
        (resource.RLIMIT_CORE, 0),
    ):
        ceiling = resource.getrlimit(kind)[1]
        resource.setrlimit(kind, (most if ceiling == resource.RLIM_INFINITY else min(most, ceiling),) * 2)


def _limit_files(scratch: Path, network: bool) -> None:
    rules = Landlock(strict=False).allow_all_network()  # Sockets of every kind are left to seccomp.
    python = (*sys.path, *hive_sdk.__path__, f"{sys.prefix}/lib", f"{sys.base_prefix}/lib", *zoneinfo.TZPATH)
    for path in map(Path, (*python, *_SYSTEM.split(), *(_NETWORK.split() if network else ()))):
        if os.access(path, os.F_OK):
            rules.add_path_rule(path, access=AccessFs.READ_FILE | (AccessFs.READ_DIR if path.is_dir() else 0))
    rules.add_path_rule(os.devnull, access=AccessFs.READ_FILE | AccessFs.WRITE_FILE)
    rules.allow_read_write(scratch).add_path_rule(scratch, access=AccessFs.REFER).apply()


def _limit_calls(network: bool) -> None:
    calls, refuse, own_id = seccomp.SyscallFilter(seccomp.ALLOW), seccomp.ERRNO(errno.EPERM), os.getpid()
    for names, action in ((_REFUSED, refuse), (_IGNORED, seccomp.ERRNO(0))):
        for name in names.split():
            if seccomp.resolve_syscall(seccomp.Arch.NATIVE, name) >= 0:
                calls.add_rule(action, name)
    # Threads stay allowed. The flags of clone3 cannot be seen from here, and without it libc uses clone.
    calls.add_rule(seccomp.ERRNO(errno.ENOSYS), "clone3")
    calls.add_rule(refuse, "clone", seccomp.Arg(0, seccomp.MASKED_EQ, _CLONE_THREAD, 0))
    for name in ("kill", "tgkill"):
        calls.add_rule(refuse, name, seccomp.Arg(0, seccomp.NE, own_id))
    calls.add_rule(refuse, "prlimit64", seccomp.Arg(2, seccomp.NE, 0))
    calls.add_rule(refuse, "prctl", seccomp.Arg(0, seccomp.EQ, _PR_SET_PDEATHSIG))
    # asyncio needs a pair of stream sockets. A datagram pair could be pointed at any Unix socket.
    calls.add_rule(refuse, "socketpair", seccomp.Arg(1, seccomp.MASKED_EQ, 2, 2))
    if network:
        calls.add_rule(refuse, "socket", seccomp.Arg(0, seccomp.GT, socket.AF_INET6))
        for family in set(range(socket.AF_INET6)) - {socket.AF_INET}:
            calls.add_rule(refuse, "socket", seccomp.Arg(0, seccomp.EQ, family))
    else:
        calls.add_rule(refuse, "socket")
    calls.load()
