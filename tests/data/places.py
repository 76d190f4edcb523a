"""Passes a wrong handle to OpenCL in many ways, and prints the stack that Python itself sees for each."""

import ctypes
import os
import sys
import threading
import traceback

os.makedirs("site-packages", exist_ok=True)
with open("site-packages/binding.py", "w") as file:
    file.write("def call(function, depth):\n    return call(function, depth - 1) if depth else function(None)\n")
sys.path.insert(0, "site-packages")
import binding

released, held = ctypes.CDLL("libOpenCL.so.1"), ctypes.PyDLL("libOpenCL.so.1")
released.clGetPlatformIDs(0, None, ctypes.byref(ctypes.c_uint()))


def here(depth=14):
    frame = traceback.extract_stack()[-2]
    print(f"{frame.name} ({os.path.basename(frame.filename)}:{frame.lineno})")
    return depth


def generator():
    yield binding.call(released.clFinish, here())


def größe():
    binding.call(held.clFinish, here())


def 大小():
    sorted([0], key=lambda _: binding.call(released.clFinish, here()))
    binding.call(released.clFinish, here(0))


class Finalised:
    def __del__(self):
        binding.call(released.clFinish, here())


binding.call(released.clFinish, here())
next(generator())
größe()
大小()
Finalised()
thread = threading.Thread(target=lambda: binding.call(released.clFinish, here()))
thread.start()
thread.join()
# Each of these is likely to get the address of the one before.
for blank in range(3):
    exec(compile("\n" * blank + "binding.call(released.clFinish, here())", "cell.py", "exec"))
