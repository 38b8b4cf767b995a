"""Adds a tree of mounts to a running bubblewrap sandbox, so that a grant doesn't cost its servers.

It runs as a script: NAMESPACE_DESCRIPTOR MOUNTS_AS_JSON. The tree is put together in a namespace of its own and moved
in whole, so that no command sees a folder before its secrets are masked. It needs Linux 5.12.
"""

import ctypes
import fcntl
import json
import os
import struct
import sys

OPEN_TREE, MOVE_MOUNT, MOUNT_SETATTR = 428, 429, 442
CLONE_NEWNS, CLONE_NEWUSER = 0x20000, 0x10000000
NS_GET_USERNS = 0xB701
AT_FDCWD, AT_EMPTY_PATH, AT_RECURSIVE = -100, 0x1000, 0x8000
OPEN_TREE_CLONE, MOVE_MOUNT_F_EMPTY_PATH = 1, 4
READ_ONLY, NO_SUID, NO_DEVICES = 1, 2, 4
MS_REC, MS_PRIVATE = 0x4000, 0x40000

libc = ctypes.CDLL(None, use_errno=True)


def main() -> None:
    namespace, mounts = int(sys.argv[1]), json.loads(sys.argv[2])
    libc.setns(fcntl.ioctl(namespace, NS_GET_USERNS), CLONE_NEWUSER)  # fails only for root, who may be in it already
    checked(libc.unshare(CLONE_NEWNS))
    checked(libc.mount(None, b"/", None, ctypes.c_ulong(MS_REC | MS_PRIVATE), None))
    trees = [(restricted(clone(source), writable), target) for source, target, writable in mounts]
    for tree, target in trees:
        attach(tree, target)
    top = mounts[0][1]
    whole = clone(top)
    checked(libc.setns(namespace, CLONE_NEWNS))
    if os.path.realpath(top) != top:
        sys.exit(f"{top} leads through a symlink")
    attach(whole, top)


def clone(path: str) -> int:
    return syscall(OPEN_TREE, AT_FDCWD, os.fsencode(path), OPEN_TREE_CLONE | AT_RECURSIVE)


def restricted(tree: int, writable: bool) -> int:
    attributes = struct.pack("4Q", NO_SUID | NO_DEVICES | (0 if writable else READ_ONLY), 0, 0, 0)
    syscall(MOUNT_SETATTR, tree, b"", AT_EMPTY_PATH | AT_RECURSIVE, attributes, len(attributes))
    return tree


def attach(tree: int, target: str) -> None:
    syscall(MOVE_MOUNT, tree, b"", AT_FDCWD, os.fsencode(target), MOVE_MOUNT_F_EMPTY_PATH)


def syscall(*arguments: int | bytes) -> int:
    return checked(libc.syscall(*(ctypes.c_long(one) if isinstance(one, int) else one for one in arguments)))


def checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


if __name__ == "__main__":
    main()
