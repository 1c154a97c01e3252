"""A Python host, through ctypes alone. The argument is the path of libuvtask.so."""

import ctypes
import sys
import threading
from ctypes import POINTER, byref, c_char_p, c_int, c_int64, c_size_t, c_uint64, c_void_p


class Addr(ctypes.Structure):
    _fields_ = [("host", ctypes.c_char * 64), ("port", c_int)]


Callback = ctypes.CFUNCTYPE(None, c_void_p, c_int, c_void_p)
Work = ctypes.CFUNCTYPE(c_int, c_void_p)
Out = POINTER(c_void_p)
UVT_EOF = -4095

lib = ctypes.CDLL(sys.argv[1])
for name, (result, *arguments) in {
    "uvt_err_name": (c_char_p, c_int),
    "uvt_free": (None, c_void_p),
    "uvt_listener_accept": (c_void_p, c_void_p),
    "uvt_listener_free": (None, c_void_p),
    "uvt_listener_local_addr": (c_int, c_void_p, POINTER(Addr)),
    "uvt_queue_work": (c_void_p, Work, c_void_p),
    "uvt_run": (c_int, c_void_p),
    "uvt_sleep": (c_void_p, c_uint64),
    "uvt_stream_free": (None, c_void_p),
    "uvt_stream_read_exact": (c_void_p, c_void_p, c_size_t),
    "uvt_stream_send": (c_void_p, c_void_p, c_char_p, c_size_t),
    "uvt_task_free": (None, c_void_p),
    "uvt_task_take_bytes": (c_int, c_void_p, Out, POINTER(c_size_t)),
    "uvt_task_take_stream": (c_int, c_void_p, Out),
    "uvt_task_then": (c_int, c_void_p, c_void_p, Callback, c_void_p),
    "uvt_task_wait": (c_int, c_void_p, c_int64),
    "uvt_tcp_connect": (c_void_p, c_char_p, c_int),
    "uvt_tcp_listen": (c_int, c_char_p, c_int, Out),
}.items():
    function = getattr(lib, name)
    function.restype, function.argtypes = result, arguments


def check(actual, expected=0):
    if actual != expected:
        sys.exit(f"{__file__}:{sys._getframe(1).f_lineno}: {actual!r}, not {expected!r}")


def finish_stream(task):
    stream = c_void_p()
    check(lib.uvt_task_wait(task, -1))
    check(lib.uvt_task_take_stream(task, byref(stream)))
    lib.uvt_task_free(task)
    return stream


def pass_bytes(source, sink, message):
    data, length = c_void_p(), c_size_t()
    lib.uvt_task_free(lib.uvt_stream_send(source, message, len(message)))
    task = lib.uvt_stream_read_exact(sink, len(message))
    check(lib.uvt_task_wait(task, -1))
    check(lib.uvt_task_take_bytes(task, byref(data), byref(length)))
    check(ctypes.string_at(data, length.value), message)
    lib.uvt_free(data)
    lib.uvt_task_free(task)


listener, address = c_void_p(), Addr()
check(lib.uvt_tcp_listen(b"127.0.0.1", 0, byref(listener)))
check(lib.uvt_listener_local_addr(listener, byref(address)))
check(address.host, b"127.0.0.1")
client = finish_stream(lib.uvt_tcp_connect(address.host, address.port))
server = finish_stream(lib.uvt_listener_accept(listener))
pass_bytes(client, server, b"pi\0ng")
pass_bytes(server, client, b"pong")

# ctypes swallows what a callback raises, so these only record.
calls, workers = [], []


@Callback
def record(_task, status, context):
    calls.append((context, status, threading.get_ident()))


@Work
def work(_context):
    workers.append(threading.get_ident())
    return 0


check(lib.uvt_task_then(lib.uvt_sleep(1), None, record, 1))
check(lib.uvt_task_then(lib.uvt_queue_work(work, None), None, record, 2))
check(lib.uvt_task_then(lib.uvt_stream_read_exact(server, 1), None, record, 3))
lib.uvt_stream_free(client)
check(calls, [])
check(lib.uvt_run(None))
main = threading.get_ident()
check(sorted(calls), [(1, 0, main), (2, 0, main), (3, UVT_EOF, main)])
check([worker == main for worker in workers], [False])
check(lib.uvt_err_name(UVT_EOF), b"EOF")

lib.uvt_stream_free(server)
lib.uvt_listener_free(listener)
