"""What Linux tells through /proc and the os module, for Windows."""

import ctypes
import os
from ctypes import wintypes

kernel32 = ctypes.WinDLL("kernel32")
kernel32.CreateToolhelp32Snapshot.restype = wintypes.HANDLE
THIS_PROCESS = wintypes.HANDLE(-1)


class ProcessEntry(ctypes.Structure):
    _fields_ = (
        *((name, wintypes.DWORD) for name in ("size", "usage", "id")),
        ("heap", ctypes.c_size_t),
        *((name, wintypes.DWORD) for name in ("module", "threads", "parent", "priority", "flags")),
        ("program", ctypes.c_char * wintypes.MAX_PATH),
    )


def count_threads():
    processes = wintypes.HANDLE(kernel32.CreateToolhelp32Snapshot(2, 0))  # TH32CS_SNAPPROCESS
    entry = ProcessEntry(ctypes.sizeof(ProcessEntry))
    assert kernel32.Process32First(processes, ctypes.byref(entry))
    while entry.id != os.getpid():
        assert kernel32.Process32Next(processes, ctypes.byref(entry))
    kernel32.CloseHandle(processes)
    return entry.threads


def sched_getaffinity(_):
    mask, system = ctypes.c_size_t(), ctypes.c_size_t()
    assert kernel32.GetProcessAffinityMask(THIS_PROCESS, ctypes.byref(mask), ctypes.byref(system))
    return {cpu for cpu in range(64) if mask.value >> cpu & 1}


def sched_setaffinity(_, cpus):
    mask = ctypes.c_size_t(sum(1 << cpu for cpu in cpus))
    assert kernel32.SetProcessAffinityMask(THIS_PROCESS, mask)
